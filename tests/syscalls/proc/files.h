/* Reading the files of /proc and /sys. Each result is good until the next call. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* The whole content, followed by a NUL. Its length is left in `content_length`. */
const char *content_of(const char *path_format, ...) __attribute__((format(printf, 1, 2)));
extern size_t content_length;

const char *target_of(const char *path_format, ...) __attribute__((format(printf, 1, 2)));

/* What follows `label` at the start of a line of `text`, up to the line's end and without leading blanks. */
const char *value_of(const char *text, const char *label);
long number_of(const char *text, const char *label);

/* A field of /proc/PID/stat from the fourth on, numbered as in proc(5). */
long stat_field(pid_t pid, int number);

/* A child that sleeps until it is killed. */
pid_t sleeper_start(void);
