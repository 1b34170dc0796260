#include "base/offload.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/events.h"
#include "base/fiber.h"
#include "base/host.h"
#include "base/thread.h"

#define WORKER_COUNT 2

struct job {
	long (*work)(void *argument);
	void *argument;
	long result;
	struct fiber *fiber;
	bool finished; /* under the kernel lock */
	TAILQ_ENTRY(job) link;
};

static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_added = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, job) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static TAILQ_HEAD(, job) done = TAILQ_HEAD_INITIALIZER(done);

/* Workers never run fibers: on the ptrace platform only the tracing thread may. */
static struct host_watch done_watch;

static void worker_run(UNUSED void *argument)
{
	pthread_mutex_lock(&jobs_lock);
	for (;;) {
		struct job *job = TAILQ_FIRST(&waiting);
		if (!job) {
			pthread_cond_wait(&job_added, &jobs_lock);
			continue;
		}
		TAILQ_REMOVE(&waiting, job, link);
		pthread_mutex_unlock(&jobs_lock);
		job->result = job->work(job->argument);
		pthread_mutex_lock(&jobs_lock);
		TAILQ_INSERT_TAIL(&done, job, link);
		host_call(SYS_write, done_watch.fd, &(uint64_t){1}, sizeof(uint64_t));
	}
}

static void jobs_collect(UNUSED struct host_watch *watch, UNUSED uint32_t events)
{
	pthread_mutex_lock(&jobs_lock);
	struct job *job;
	TAILQ_FOREACH (job, &done, link) {
		job->finished = true;
		fiber_wake(job->fiber);
	}
	TAILQ_INIT(&done);
	pthread_mutex_unlock(&jobs_lock);
}

static void job_submit(struct job *job)
{
	pthread_mutex_lock(&jobs_lock);
	TAILQ_INSERT_TAIL(&waiting, job, link);
	pthread_mutex_unlock(&jobs_lock);
	pthread_cond_signal(&job_added);
}

long offload(long (*work)(void *argument), void *argument)
{
	struct job job = {.work = work, .argument = argument, .fiber = fiber_current()};
	job_submit(&job);
	while (!job.finished)
		fiber_park();
	/* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): a finished job is on no list. */
	return job.result;
}

int offload_init(void)
{
	done_watch.fd = TRY(host_call(SYS_eventfd2, 0, EFD_NONBLOCK | EFD_CLOEXEC));
	done_watch.ready = jobs_collect;
	TRY(host_watch_add(&done_watch, EPOLLIN | EPOLLET));
	for (unsigned i = 0; i < WORKER_COUNT; i++)
		TRY(thread_start(worker_run, NULL));
	return 0;
}
