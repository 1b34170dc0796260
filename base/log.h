/*
 * Lines for the user on stderr. Arguments may come from the workload: control characters and malformed
 * UTF-8 are escaped, so one call is always one line of plain text.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/bytes.h"

/* The exit status of a run that failed through no doing of the workload's. */
#define EXIT_OWN_FAILURE 125

/* Prints "sentry: MESSAGE". */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether a line would be written without waiting. */
bool log_has_room(void);

/* Prints the same, and exits with EXIT_OWN_FAILURE. */
_Noreturn void log_fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The workload chooses what it asks for, so each call site tells only so many things apart. */
#define LOG_SITE_MAX_MESSAGES 32

/* What one call site has logged. All zeros is nothing. */
struct log_site {
	uint32_t hashes[LOG_SITE_MAX_MESSAGES];
	unsigned count;
};

/* Notes, once for each message, that the workload asked for something that we lack. */
#define LOG_UNSUPPORTED(...)                                                                                 \
	do {                                                                                                 \
		static struct log_site site;                                                                 \
		log_unsupported_once(&site, __VA_ARGS__);                                                    \
	} while (0)

void log_unsupported_once(struct log_site *site, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

/* Gives the message, not yet escaped, to `log_unsupported_sink`. Silent while there is none. */
void log_unsupported(const char *format, ...) __attribute__((format(printf, 1, 2)));
extern void (*log_unsupported_sink)(const char *message);

/* If set, it gets each message, not yet escaped, in place of stderr. */
extern void (*log_sink)(const char *message);

/* Appends `message` to `line` with everything that a terminal would act on written as \xNN. */
void log_escape(struct writer *line, struct bytes message);
