#include "launcher/stdio/pump.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/host.h"
#include "launcher/host_file.h"

/* Fails once there will be nothing more to copy. */
static int pump_copy_once(struct pump *pump)
{
	uint8_t buffer[PIPE_BYTES];
	const long length = host_call(SYS_read, pump->source, buffer, sizeof buffer);
	if (length == -EAGAIN)
		return 0;
	return length > 0 ? host_file_write(pump->target, (struct bytes){buffer, length}) : -EPIPE;
}

static void *pump_run(void *argument)
{
	struct pump *pump = argument;
	while (pump->source >= 0) {
		struct pollfd watches[] = {{pump->finish, .events = POLLIN},
		                           {pump->source, .events = POLLIN}};
		IGNORE(poll(watches, ARRAY_SIZE(watches), -1));
		pthread_mutex_lock(&pump->copying);
		if (pump_copy_once(pump) < 0 || watches[0].revents) {
			host_close(pump->source);
			host_close(pump->target);
			pump->source = -1;
		}
		pthread_mutex_unlock(&pump->copying);
	}
	return NULL;
}

/* Signals are the main thread's, but for the one that stops a background job that writes to its terminal. */
static int pump_thread_start(struct pump *pump)
{
	sigset_t blocked;
	sigset_t earlier;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGTTOU);
	pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
	const int error = pthread_create(&pump->thread, NULL, pump_run, pump);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	return -error;
}

int pump_start(struct pump *pump, int target)
{
	OWNED(host_fd) own_target = {TRY(host_call(SYS_fcntl, target, F_DUPFD_CLOEXEC, 0))};
	OWNED(host_fd) finish = {TRY(host_call(SYS_eventfd2, 0, EFD_CLOEXEC))};
	int ends[2];
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -errno;
	OWNED(host_fd) source = {ends[0]};
	OWNED(host_fd) write_end = {ends[1]};

	*pump = (struct pump){.copying = PTHREAD_MUTEX_INITIALIZER,
	                      .source = source.number,
	                      .target = own_target.number,
	                      .finish = finish.number};
	TRY(pump_thread_start(pump));
	pump->started = true;
	host_fd_take(&source);
	host_fd_take(&own_target);
	host_fd_take(&finish);
	return host_fd_take(&write_end);
}

void pump_flush(struct pump *pump)
{
	if (!pump->started)
		return;
	pthread_mutex_lock(&pump->copying);
	if (pump->source >= 0)
		IGNORE(pump_copy_once(pump));
	pthread_mutex_unlock(&pump->copying);
}

void pump_finish(struct pump *pump)
{
	if (!pump->started)
		return;
	CHECK(eventfd_write(pump->finish, 1) == 0);
	pthread_join(pump->thread, NULL);
	host_close(pump->finish);
	pump->started = false;
}
