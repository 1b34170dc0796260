#include <fcntl.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define MESSAGE_BYTES 16

static const char *queue_name(void)
{
	static char name[32];
	snprintf(name, sizeof name, "/sentry-test-%d", getpid());
	return name;
}

/* Of three messages, and already without a name. */
static mqd_t queue_new(int flags)
{
	struct mq_attr size = {.mq_maxmsg = 3, .mq_msgsize = MESSAGE_BYTES};
	const mqd_t queue = OK(mq_open(queue_name(), O_CREAT | O_EXCL | flags, 0600, &size));
	OK(mq_unlink(queue_name()));
	return queue;
}

static char receive_letter(mqd_t queue)
{
	char text[MESSAGE_BYTES];
	assert_int_equal(mq_receive(queue, text, sizeof text, NULL), 1);
	return text[0];
}

TEST(queues_are_found_by_name)
{
	FAILS(mq_open(queue_name(), O_RDWR), ENOENT);
	FAILS(mq_open("/a/b", O_RDWR | O_CREAT, 0600, NULL), EACCES);
	FAILS(mq_open(queue_name(), O_RDWR | O_CREAT, 0600, &(struct mq_attr){0}), EINVAL);
	const mqd_t writer = OK(mq_open(queue_name(), O_WRONLY | O_CREAT, 0600, NULL));
	const mqd_t reader = OK(mq_open(queue_name(), O_RDONLY));
	FAILS(mq_open(queue_name(), O_RDWR | O_CREAT | O_EXCL, 0600, NULL), EEXIST);
	OK(mq_unlink(queue_name()));
	FAILS(mq_unlink(queue_name()), ENOENT);

	OK(mq_send(writer, "x", 1, 0));
	FAILS(mq_send(reader, "x", 1, 0), EBADF);
	FAILS(mq_send(STDERR_FILENO, "x", 1, 0), EBADF);
	char status[16];
	assert_int_equal(read(reader, status, 8), 8);
	assert_memory_equal(status, "QSIZE:1 ", 8);
	assert_int_equal(fcntl(reader, F_GETFD), FD_CLOEXEC);
}

TEST(queues_show_in_their_filesystem)
{
	char path[64];
	snprintf(path, sizeof path, "/dev/mqueue%s", queue_name());
	FAILS(access(path, F_OK), ENOENT);
	OK(mq_open(queue_name(), O_RDWR | O_CREAT, 0600, NULL));
	const int found = access(path, F_OK);
	OK(mq_unlink(queue_name()));
	if (found < 0 && access("/dev/mqueue/.", W_OK) < 0)
		test_skip("no mqueue filesystem is mounted");
	assert_int_equal(found, 0);
	FAILS(access(path, F_OK), ENOENT);
	OK(open(path, O_RDWR | O_CREAT, 0600));
	OK(mq_open(queue_name(), O_RDWR));
	OK(unlink(path));
	FAILS(mq_open(queue_name(), O_RDWR), ENOENT);
}

TEST(a_users_queues_stay_within_their_limit)
{
	OK(setrlimit(RLIMIT_MSGQUEUE, &(struct rlimit){100, 100}));
	FAILS(mq_open(queue_name(), O_RDWR | O_CREAT, 0600, NULL), EMFILE);
}

TEST(messages_come_by_priority_and_then_by_age)
{
	const mqd_t queue = queue_new(O_RDWR | O_NONBLOCK);
	OK(mq_send(queue, "a", 1, 1));
	OK(mq_send(queue, "b", 1, 1));
	OK(mq_send(queue, "c", 1, 9));
	FAILS(mq_send(queue, "d", 1, 0), EAGAIN);
	struct pollfd polled = {.fd = queue, .events = POLLIN | POLLOUT};
	OK(poll(&polled, 1, 0));
	assert_int_equal(polled.revents, POLLIN);

	char text[MESSAGE_BYTES + 1] = {0};
	FAILS(mq_send(queue, text, sizeof text, 0), EMSGSIZE);
	FAILS(mq_receive(queue, text, MESSAGE_BYTES - 1, NULL), EMSGSIZE);
	for (const char *letter = "cab"; *letter; letter++)
		assert_int_equal(receive_letter(queue), *letter);
	FAILS(mq_receive(queue, text, sizeof text, NULL), EAGAIN);

	struct mq_attr old;
	OK(mq_setattr(queue, &(struct mq_attr){0}, &old));
	assert_int_equal(old.mq_flags, O_NONBLOCK);
	assert_int_equal(old.mq_maxmsg, 3);
	FAILS(mq_timedreceive(queue, text, sizeof text, NULL, &(struct timespec){.tv_sec = 1}), ETIMEDOUT);
}

TEST(a_notice_comes_once_and_not_while_a_receiver_waits)
{
	const mqd_t queue = queue_new(O_RDWR);
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	OK(sigprocmask(SIG_BLOCK, &signals, NULL));
	const struct sigevent event = {
	        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 42};
	OK(mq_notify(queue, &event));

	pid_t child;
	CHILD (child)
		assert_int_equal(receive_letter(queue), 'a');
	wait_until_asleep(child);
	OK(mq_send(queue, "a", 1, 0));
	expect_exit(child, 0);
	FAILS(mq_notify(queue, &event), EBUSY);

	OK(mq_send(queue, "b", 1, 0));
	siginfo_t info;
	assert_int_equal(sigwaitinfo(&signals, &info), SIGUSR1);
	assert_int_equal(info.si_code, SI_MESGQ);
	assert_int_equal(info.si_value.sival_int, 42);
	assert_int_equal(info.si_pid, getpid());
	OK(mq_notify(queue, &event));
}

static void post(union sigval value)
{
	OK(sem_post(value.sival_ptr));
}

TEST(a_notice_can_start_a_thread)
{
	const mqd_t queue = queue_new(O_RDWR);
	static sem_t called;
	OK(sem_init(&called, 0, 0));
	const struct sigevent event = {
	        .sigev_notify = SIGEV_THREAD,
	        .sigev_notify_function = post,
	        .sigev_value.sival_ptr = &called,
	};
	OK(mq_notify(queue, &event));
	OK(mq_send(queue, "a", 1, 0));
	OK(sem_wait(&called));
}
