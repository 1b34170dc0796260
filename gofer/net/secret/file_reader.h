/*
 * A process that reads the files of secrets, so that the network Gofer can open none of the user's. It reads
 * only the paths that it was started with, and distrusts the Gofer, which names one by its index.
 */
#pragma once

#include "gofer/rpc/secrets.h"

/* Its only descriptor. */
#define FILE_READER_SOCKET_FD 0

struct file_reader {
	int socket;
	uint32_t serial;
};

/* Forks it, so the caller has no other thread. It ends when the caller does. */
MUST_CHECK int file_reader_start(const struct secrets_offer *offer, struct file_reader *out);

/* Appends the file's current value. Waits for it, but not without bound. */
MUST_CHECK int file_reader_read(struct file_reader *reader, uint32_t secret_index, struct text *value);
