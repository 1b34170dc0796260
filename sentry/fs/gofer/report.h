/*
 * The Sentry's part of the audit log. A file Gofer writes each report down, marked as the kernel's word, so
 * the Sentry never holds the log. Without --audit these return at once. None is a blocking point.
 */
#pragma once

#include "base/bytes.h"

struct gofer_client;

/* Whether there is a log: a report that is costly to put together can be skipped if not. */
bool reports_are_wanted(void);

/*
 * Call it when the program is found, before the point of no return, and fail the exec if it fails.
 * `arguments` holds them one after another, each with its NUL.
 */
MUST_CHECK int report_exec(int32_t process, const char *path, struct bytes arguments);

/* As audit_denial and audit_limit in base/audit.h. A repeat of the last one is dropped. */
void report_denial(const char *action, const char *subject, const char *reason);
void report_limit(const char *limit, const char *detail);

/* Something that the workload asked for, and that the Sentry lacks. */
void report_unsupported(const char *what);

/* For client.c: the Gofer that takes the reports. */
void reports_send_to(struct gofer_client *client);
