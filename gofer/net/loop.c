#include "gofer/net/loop.h"

#include <sys/epoll.h>

#include "base/host.h"

#define EVENTS_PER_TURN 256

static int epoll_fd = -1;
static TAILQ_HEAD(, actor) queue = TAILQ_HEAD_INITIALIZER(queue);
static size_t queued_count;

int loop_init(void)
{
	epoll_fd = TRY(host_call(SYS_epoll_create1, EPOLL_CLOEXEC));
	return 0;
}

void actor_queue(struct actor *actor)
{
	if (actor->is_queued)
		return;
	actor->is_queued = true;
	TAILQ_INSERT_TAIL(&queue, actor, link);
	queued_count++;
}

void actor_cancel(struct actor *actor)
{
	if (!actor->is_queued)
		return;
	actor->is_queued = false;
	TAILQ_REMOVE(&queue, actor, link);
	queued_count--;
}

static void watch_note(struct watch *watch, uint32_t events)
{
	watch->readable |= (events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0;
	watch->writable |= (events & (EPOLLOUT | EPOLLERR | EPOLLHUP)) != 0;
	watch->has_error |= (events & EPOLLERR) != 0;
	watch->peer_has_ended |= (events & (EPOLLRDHUP | EPOLLHUP)) != 0;
	watch->has_hung_up |= (events & EPOLLHUP) != 0;
	if (watch->actor)
		actor_queue(watch->actor);
}

int loop_turn(int timeout_ms)
{
	struct epoll_event events[EVENTS_PER_TURN] = {0};
	const long count = host_call(SYS_epoll_pwait, epoll_fd, events, EVENTS_PER_TURN,
	                             queued_count > 0 ? 0 : timeout_ms, NULL);
	if (count < 0 && count != -EINTR)
		return count;
	for (long i = 0; i < count; i++)
		watch_note(events[i].data.ptr, events[i].events);

	for (size_t turns = queued_count; turns > 0 && queued_count > 0; turns--) {
		struct actor *actor = TAILQ_FIRST(&queue);
		actor_cancel(actor);
		actor->act(actor);
	}
	return 0;
}

int watch_open(struct watch *watch, int fd, struct actor *actor)
{
	OWNED(host_fd) owned = {fd};
	struct epoll_event interest = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
	                               .data.ptr = watch};
	TRY(host_call(SYS_epoll_ctl, epoll_fd, EPOLL_CTL_ADD, fd, &interest));
	*watch = (struct watch){.fd = host_fd_take(&owned), .actor = actor};
	return 0;
}

/* Closing alone would leave the watch in place if another process still had the descriptor. */
void watch_close(struct watch *watch)
{
	if (watch->fd >= 0)
		host_call(SYS_epoll_ctl, epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
	host_close(watch->fd);
	*watch = (struct watch){.fd = -1};
}

int watch_borrow(struct watch *watch, int fd, uint32_t events, struct actor *actor)
{
	const int operation = !events ? EPOLL_CTL_DEL : watch->fd == fd ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
	struct epoll_event interest = {.events = events, .data.ptr = watch};
	TRY(host_call(SYS_epoll_ctl, epoll_fd, operation, fd, &interest));
	*watch = (struct watch){.fd = events ? fd : -1, .actor = actor};
	return 0;
}
