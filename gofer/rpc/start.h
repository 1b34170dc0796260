/*
 * How the file Gofer is started:
 *
 *     sentry-gofer ACCESS:PATH...
 *
 * with an empty environment, in a session of its own, with stderr, and with one end of an AF_UNIX
 * SOCK_SEQPACKET pair as GOFER_SOCKET_FD. The Sentry gets the other end. Argument N + 1 is root N: ACCESS is
 * one letter of enum gofer_access, and PATH is the absolute path, free of symbolic links, of a folder or of
 * one regular file. The arguments are trusted.
 *
 * The Gofer opens its roots, confines itself, closes stderr and serves until the socket closes, then exits
 * with 0. If it cannot start it says why in one line and exits with EXIT_OWN_FAILURE, and the Sentry's
 * gofer_connect fails with -EPIPE.
 */
#pragma once

#define GOFER_PROGRAM "sentry-gofer"
#define GOFER_SOCKET_FD 3
#define GOFER_MAX_ROOTS 256

enum gofer_access {
	GOFER_WRITABLE = 'w',
	GOFER_READ_ONLY = 'r',
	/* Read-only, also where a writable root contains it: for a share that covers its own place in one. */
	GOFER_PROTECTED = 'g',
	/* Read-only, and only what any user of the host may read. */
	GOFER_PUBLIC = 'p',
};
