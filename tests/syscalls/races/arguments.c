/* Another thread changes an argument during the call. The call acts on one of its values, never on a mix. */
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"
#include "tests/wall/racing_sentry.h"

#define ROUNDS 1000
/* Each filter stays for good, and a thread can have only so many instructions. */
#define MAX_FILTERS 2000

/* One byte, since no copy can tear that. It lasts until the test's process ends. */
static void *byte_flip(void *byte)
{
	for (;;)
		__atomic_fetch_xor((uint8_t *)byte, FLIPPED_BIT, __ATOMIC_RELAXED);
	return NULL;
}

/* `attempt` returns whether the call succeeded, having checked that it did so wholly or not at all. */
static void race(void *byte, bool (*attempt)(void))
{
	pthread_t flipper;
	if (getenv("THE_SENTRY_RACES"))
		OK(syscall(SYS_flip_after_each_read, byte));
	else
		assert_int_equal(pthread_create(&flipper, NULL, byte_flip, byte), 0);
	bool seen[2] = {false, false};
	for (int round = 0; round < ROUNDS || !seen[false] || !seen[true]; round++)
		seen[attempt()] = true;
}

#define TOP_BYTE(word) ((uint8_t *)&(word) + sizeof(word) - 1)

static bool outcome_is(long result, long success, int error)
{
	if (result < 0)
		FAILS(result, error);
	else
		assert_int_equal(result, success);
	return result >= 0;
}

static int file;
static char text[] = "one two and more";
static struct iovec vectors[] = {{text, 4}, {text + 8, 3}};

static bool vectors_write(void)
{
	char stored[sizeof text] = "";
	OK(ftruncate(file, 0));
	const bool wrote = outcome_is(pwritev(file, vectors, 2, 0), 7, EINVAL);
	OK(pread(file, stored, sizeof stored - 1, 0));
	assert_string_equal(stored, wrote ? "one and" : "");
	return wrote;
}

TEST(the_length_of_a_vector)
{
	file = OK(memfd_create("file", 0));
	race(TOP_BYTE(vectors[0].iov_len), vectors_write);
}

static char path[2 * PATH_MAX];

static bool path_look_up(void)
{
	return outcome_is(access(path, F_OK), 0, ENAMETOOLONG);
}

TEST(the_end_of_a_path)
{
	memset(path, '/', sizeof path - 1);
	path[1] = '\0';
	race(&path[1], path_look_up);
}

static int sockets[2];
static union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
} control;

static bool descriptor_pass(void)
{
	struct msghdr message = {.msg_iov = vectors,
	                         .msg_iovlen = 1,
	                         .msg_control = &control,
	                         .msg_controllen = sizeof control};
	if (!outcome_is(sendmsg(sockets[0], &message, 0), 4, EINVAL))
		return false;
	union control received;
	message.msg_control = &received;
	OK(recvmsg(sockets[1], &message, 0));
	assert_int_equal(received.header.cmsg_len, CMSG_LEN(sizeof file));
	assert_int_equal(message.msg_flags, 0);
	memcpy(&file, CMSG_DATA(&received.header), sizeof file);
	OK(close(file));
	return true;
}

TEST(the_length_of_a_control_message)
{
	OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &sockets[0], sizeof(int));
	race(TOP_BYTE(control.header.cmsg_len), descriptor_pass);
}

static struct sock_filter instructions[] = {BPF_STMT(BPF_JMP | BPF_JA, 0),
                                            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

/* Each later call runs whatever was installed. */
static bool filter_add(void)
{
	static int count;
	if (count == MAX_FILTERS)
		_exit(0);
	const struct sock_fprog program = {2, instructions};
	const bool added = outcome_is(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0, EINVAL);
	count += added;
	return added;
}

TEST(a_jump_of_a_seccomp_filter)
{
	OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	race(TOP_BYTE(instructions[0].k), filter_add);
}
