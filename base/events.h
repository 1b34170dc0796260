/* The thread that waits for host descriptors. Callers hold the kernel lock. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* `ready` gets EPOLL* bits, possibly stale. It runs under the kernel lock and must not block. */
struct host_watch {
	int fd;
	void (*ready)(struct host_watch *watch, uint32_t events);
};

/* `events` are epoll's, EPOLLET included. A descriptor has at most one watch; a regular file gives -EPERM. */
MUST_CHECK int host_watch_add(struct host_watch *watch, uint32_t events);
/* Call it before closing the descriptor. `ready` is not called afterwards. */
void host_watch_remove(struct host_watch *watch);

MUST_CHECK int events_init(void);
/* Entered without the kernel lock. */
_Noreturn void events_run(void);
