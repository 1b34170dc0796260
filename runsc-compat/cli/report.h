/*
 * The runtime's log, in the form that engines read: one line of text or JSON for each message. Messages may
 * hold text from a bundle or a workload, and are escaped. Whatever goes through log_line is an error here.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum report_level {
	LEVEL_DEBUG,
	LEVEL_INFO, /* kept off stderr, which may be a container's */
	LEVEL_WARNING,
	LEVEL_ERROR,
};

struct report_settings {
	const char *path; /* NULL for stderr. Errors go to stderr as well. */
	bool as_json;
	bool debug;
	const char *debug_path; /* a file that gets every level, or NULL */
	bool debug_as_json;
};

/* Takes over log_line. Until report_open, warnings and errors go to stderr as text. */
void report_init(void);
MUST_CHECK int report_open(const struct report_settings *settings);

void report(enum report_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* What later errors begin with, such as "create failed: ". The text is borrowed. */
void report_set_context(const char *context);
/* Makes later errors warnings, for work whose failure does not fail the command. Returns the last setting. */
bool report_set_lenient(bool lenient);
/* Hands later messages to `divert` instead, until it is set to NULL. */
void report_divert(void (*divert)(enum report_level level, const char *message));

/* The debug log's descriptor, or -1. */
int report_debug_fd(void);
/* For a process that outlives its command: stderr, which is now the workload's, gets only errors. */
void report_spare_stderr(void);
