/* Wire forms that are too long for a message travel in a memfd. The sender of one is distrusted. */
#pragma once

#include "base/bytes.h"

/* Returns a memfd that holds what `encode` writes. Fails with -EMSGSIZE past `max_bytes`. */
MUST_CHECK int wire_file_store(void (*encode)(const void *subject, struct writer *writer),
                               const void *subject, size_t max_bytes);

/* Copies a file of at most `max_bytes` to the heap. Returns its length. */
MUST_CHECK long wire_file_load(int fd, size_t max_bytes, uint8_t **out);
