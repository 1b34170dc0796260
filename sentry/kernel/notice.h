/*
 * Lines for the user that the workload can cause. It can also fill stderr, and a Sentry that waited there
 * would enforce no limit meanwhile, so they go through base/log_queue.h. Nothing here blocks.
 */
#pragma once

/* Prints "sentry: MESSAGE", escaped, once stderr has room. */
void notice_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Keeps flushing the queue while lines wait in it. For after log_queue_add. */
void notices_flush(void);
