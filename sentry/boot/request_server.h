/* The Sentry's end of sentry/boot/request.h. */
#pragma once

/* Takes over a socket on which a request is queued, and answers it in due course. Does not block. */
void request_server_accept(int socket);
