/*
 * The files that stand for namespaces: what the links in /proc/PID/ns lead to. Each keeps its namespace
 * alive.
 */
#pragma once

#include "sentry/namespace/namespace.h"

struct file;
struct path;

/* As new references. It prints as "net:[4026531840]". */
MUST_CHECK int namespace_path(struct task *task, struct namespace *namespace, struct path *out);
/* Opens it, close-on-exec, and returns the descriptor. */
MUST_CHECK int namespace_open_fd(struct task *task, struct namespace *namespace);
/* Borrowed from the file; NULL if it is no namespace file. */
struct namespace *namespace_of_file(const struct file *file);
