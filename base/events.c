#include "base/events.h"

#include <string.h>
#include <sys/epoll.h>

#include "base/fiber.h"
#include "base/host.h"
#include "base/memory.h"

#define EVENTS_PER_ROUND 32

static int epoll_fd = -1;

/* By descriptor. Events do not name a watch, since one may be removed while they are in flight. */
static struct host_watch **watches;
static size_t watch_capacity;

static int watches_reserve(size_t fd)
{
	if (fd < watch_capacity)
		return 0;
	const size_t capacity = 2 * (fd + 1);
	struct host_watch **grown = memory_resize(watches, capacity * sizeof *grown);
	if (!grown)
		return -ENOMEM;
	memset(grown + watch_capacity, 0, (capacity - watch_capacity) * sizeof *grown);
	watches = grown;
	watch_capacity = capacity;
	return 0;
}

int host_watch_add(struct host_watch *watch, uint32_t events)
{
	if (watch->fd < 0)
		return -EBADF;
	TRY(watches_reserve(watch->fd));
	struct epoll_event interest = {.events = events, .data.fd = watch->fd};
	TRY(host_call(SYS_epoll_ctl, epoll_fd, EPOLL_CTL_ADD, watch->fd, &interest));
	watches[watch->fd] = watch;
	return 0;
}

void host_watch_remove(struct host_watch *watch)
{
	if ((size_t)watch->fd >= watch_capacity || watches[watch->fd] != watch)
		return;
	host_call(SYS_epoll_ctl, epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
	watches[watch->fd] = NULL;
}

int events_init(void)
{
	epoll_fd = TRY(host_call(SYS_epoll_create1, EPOLL_CLOEXEC));
	return 0;
}

void events_run(void)
{
	struct epoll_event events[EVENTS_PER_ROUND] = {0};
	for (;;) {
		const long count = host_call(SYS_epoll_pwait, epoll_fd, events, EVENTS_PER_ROUND, -1, NULL);
		CHECK(count >= 0 || count == -EINTR);
		kernel_enter();
		for (long i = 0; i < count; i++) {
			struct host_watch *watch = watches[events[i].data.fd];
			if (watch)
				watch->ready(watch, events[i].events);
		}
		kernel_leave();
	}
}
