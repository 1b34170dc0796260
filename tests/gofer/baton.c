/*
 * The baton: whatever the Sentry does with it, the Gofer lives on, and neither side waits for a dead other.
 */
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "tests/gofer/stand_in.h"
#include "tests/syscalls/harness.h"

#define STOP_COUNT 50

static pid_t set_up(void)
{
	host_prepare();
	OK(mkdir("rw", 0755));
	const pid_t gofer = gofer_start((const char *[]){"w:rw", NULL});
	if (!baton.memory)
		test_skip("the stand-in has no baton here");
	return gofer;
}

TEST(a_length_past_the_memory_is_refused)
{
	set_up();
	const int64_t lengths[] = {0, GOFER_MAX_MESSAGE_BYTES + 1, 1LL << 32, INT64_MAX};
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct seccomp_notif_resp answer = {.id = baton.notification, .val = lengths[i]};
		struct seccomp_notif next = {0};
		OK(ioctl(baton.listener, SECCOMP_IOCTL_NOTIF_SEND, &answer));
		OK(ioctl(baton.listener, SECCOMP_IOCTL_NOTIF_RECV, &next));
		baton.notification = next.id;
		baton.reply_count++;
		assert_int_equal(*(int32_t *)baton.memory, -EBADMSG);
	}
	assert_int_equal(ASK(.kind = GOFER_STAT), 0);
}

TEST(a_stopped_gofer_serves_each_request_once)
{
	const pid_t gofer = set_up();
	for (int i = 0; i < STOP_COUNT; i++) {
		OK(kill(gofer, SIGSTOP));
		OK(waitpid(gofer, NULL, WUNTRACED));
		OK(kill(gofer, SIGCONT));
		assert_int_equal(ASK(GOFER_CREATE, .name = "file", .new_handle = 1), 0);
		assert_int_equal(ASK(GOFER_REMOVE, .name = "file"), 0);
	}
}

/* The Gofer is not reaped, as its launcher may be slow to. */
TEST(the_gofers_death_ends_a_call)
{
	const pid_t gofer = set_up();
	uint8_t request[GOFER_MAX_MESSAGE_BYTES] = {GOFER_RELEASE};
	pid_t killer;
	OK(kill(gofer, SIGSTOP));
	OK(waitpid(gofer, NULL, WUNTRACED));
	CHILD (killer) {
		wait_until_asleep(getppid());
		OK(kill(gofer, SIGKILL));
	}
	assert_int_equal(baton_call(&baton, -1, request, 2, NULL), -EPIPE);
	assert_int_equal(baton_call(&baton, -1, request, 2, NULL), -EPIPE);
	expect_exit(killer, 0);
}

TEST(the_socket_serves_once_the_baton_is_dropped)
{
	const pid_t gofer = set_up();
	baton_client_stop(&baton);
	assert_int_equal(ASK(.kind = GOFER_STAT), 0);
	gofer_hang_up();
	expect_exit(gofer, 0);
}
