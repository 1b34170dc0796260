#include "platform/seccomp/lane.h"

#include <semaphore.h>

#include "base/host.h"
#include "base/notify.h"
#include "base/thread.h"

#define MAX_HELD_ANSWERS 32

struct answer {
	int listener;
	bool on_this_core;
	struct seccomp_notif_resp response;
};

struct host_thread {
	struct lane *served; /* or NULL */
	/* What it has been borrowed for. */
	void (*errand)(void *argument);
	void *errand_argument;
	bool keeps_core;
	/* The answers of the fibers that it has just run. */
	unsigned held_count;
	struct answer held[MAX_HELD_ANSWERS];
};

DEFINE_THREAD_LOCAL(struct host_thread, this_thread)

/* Lanes whose thread has been borrowed. */
static LIST_HEAD(, lane) vacant;
static sem_t vacancies;

void lane_keep_this_core(bool keeps)
{
	this_thread()->keeps_core = keeps;
}

/* A failure means that the stub is dead, which its reaping will tell. */
static void answer_send(const struct answer *answer)
{
	if (!answer->on_this_core)
		host_call(SYS_ioctl, answer->listener, NOTIFY_SET_FLAGS, 0);
	host_call(SYS_ioctl, answer->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer->response);
	if (!answer->on_this_core)
		host_call(SYS_ioctl, answer->listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
}

static void answers_send(void)
{
	struct host_thread *self = this_thread();
	/* A stub that wakes here may keep this thread from sending the rest. */
	for (int here = 0; here < 2; here++)
		for (unsigned i = 0; i < self->held_count; i++)
			if (self->held[i].on_this_core == here)
				answer_send(&self->held[i]);
	self->held_count = 0;
}

static void answer_hold(const struct lane *lane, struct seccomp_notif_resp response, bool on_this_core)
{
	struct host_thread *self = this_thread();
	if (self->held_count == MAX_HELD_ANSWERS)
		answers_send();
	self->held[self->held_count++] =
	        (struct answer){lane->listener, on_this_core && !self->keeps_core, response};
	kernel_on_leave(answers_send);
}

void lane_answer(struct lane *lane, uint64_t id, int64_t value, bool on_this_core)
{
	answer_hold(lane, (struct seccomp_notif_resp){.id = id, .val = value}, on_this_core);
}

void lane_approve(struct lane *lane, uint64_t id)
{
	answer_hold(lane, (struct seccomp_notif_resp){.id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE},
	            true);
}

static void notification_serve(struct lane *lane)
{
	struct seccomp_notif notification = {0};
	const long result = host_call(SYS_ioctl, lane->listener, SECCOMP_IOCTL_NOTIF_RECV, &notification);
	if (result == -ENOENT || result == -EINTR)
		return;
	CHECK(result == 0);
	kernel_enter();
	lane->notified(lane, &notification);
	kernel_leave();
}

bool lane_thread_borrow(void (*body)(void *argument), void *argument)
{
	struct host_thread *self = this_thread();
	if (!self->served)
		return false;
	self->errand = body;
	self->errand_argument = argument;
	struct lane *lane = TAKE(self->served);
	LIST_INSERT_HEAD(&vacant, lane, vacancy_link);
	sem_post(&vacancies);
	return true;
}

static struct lane *vacancy_await(void)
{
	while (sem_wait(&vacancies) != 0)
		continue;
	kernel_enter();
	struct lane *lane = LIST_FIRST(&vacant);
	LIST_REMOVE(lane, vacancy_link);
	kernel_leave();
	return lane;
}

/* A relief starts with no lane. */
static void lane_thread_run(void *lane)
{
	struct host_thread *self = this_thread();
	for (self->served = lane;;) {
		if (!self->served)
			self->served = vacancy_await();
		while (self->served)
			notification_serve(self->served);
		self->errand(self->errand_argument);
	}
}

int lane_open(struct lane *lane)
{
	/* Older hosts refuse it, and are slower. */
	host_call(SYS_ioctl, lane->listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
	return thread_start(lane_thread_run, lane);
}

int lane_reliefs_start(unsigned count)
{
	sem_init(&vacancies, 0, 0);
	for (unsigned i = 0; i < count; i++)
		TRY(thread_start(lane_thread_run, NULL));
	return 0;
}
