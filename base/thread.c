#include "base/thread.h"

#include <pthread.h>
#include <semaphore.h>

#include "base/math.h"

#define MAX_THREADS 96
#define THREAD_STACK_BYTES (512 * KIB)

static struct thread {
	void (*body)(void *argument);
	void *argument;
	sem_t started;
} threads[MAX_THREADS];
static unsigned thread_count;

static void *thread_entry(void *argument)
{
	struct thread *thread = argument;
	sem_post(&thread->started);
	thread->body(thread->argument);
	return NULL;
}

int thread_start(void (*body)(void *argument), void *argument)
{
	CHECK(thread_count < MAX_THREADS);
	struct thread *thread = &threads[thread_count];
	*thread = (struct thread){.body = body, .argument = argument};
	sem_init(&thread->started, 0, 0);

	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_t handle;
	const int error = pthread_create(&handle, &attributes, thread_entry, thread);
	pthread_attr_destroy(&attributes);
	thread_count += !error;
	return -error;
}

void threads_await_start(void)
{
	for (unsigned i = 0; i < thread_count; i++)
		while (sem_wait(&threads[i].started) != 0)
			continue;
}
