/* Lines on stderr about the workload's destinations: one for each, and only so many, whatever it tries. */
#pragma once

#include <stdint.h>

#define NOTICES_MAX 200

/* All zeros is a valid start. */
struct notices {
	uint32_t count;
	uint64_t digests[NOTICES_MAX];
};

/* Prints the line, unless it has been printed before. Past NOTICES_MAX, it says once that it has stopped. */
void notice_once(struct notices *notices, const char *format, ...) __attribute__((format(printf, 2, 3)));
