#include "tests/gofer/stand_in.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/message.h"
#include "gofer/rpc/start.h"
#include "tests/syscalls/harness.h"

#define NOBODY 65534
#define MAX_ARGUMENTS 16

struct baton_client baton;
struct reader reply;
int reply_fd = -1;

static int program = -1;
static int connection = -1;
static uint8_t buffer[2 * GOFER_MAX_MESSAGE_BYTES];

bool host_is(const char *name)
{
	const char *host = getenv("GOFER_TEST_HOST");
	return strcmp(host ? host : "as_is", name) == 0;
}

void host_prepare(void)
{
	/* The plain user may be unable to reach the build folder. */
	program = OK(open(GOFER_PATH, O_RDONLY | O_CLOEXEC));
	if (host_is("as_is") || geteuid() != 0)
		return;
	OK(chown(".", NOBODY, NOBODY));
	OK(setgroups(0, NULL));
	OK(setgid(NOBODY));
	OK(setuid(NOBODY));
}

static void calls_refuse(bool namespaces, bool landlock)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (namespaces) {
		OK(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0));
		OK(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SYS_open_tree, 0));
	}
	if (landlock)
		OK(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SYS_landlock_create_ruleset, 0));
	assert_int_equal(seccomp_load(filter), 0);
}

static _Noreturn void gofer_execute(const char *const roots[], int socket, bool bare)
{
	char folder[PATH_MAX];
	assert_non_null(getcwd(folder, sizeof folder));
	char *arguments[MAX_ARGUMENTS + 2] = {GOFER_PROGRAM};
	for (size_t i = 0; roots[i]; i++) {
		const char *colon = strchr(roots[i], ':');
		if (colon && colon[1] != '*')
			OK(asprintf(&arguments[i + 1], "%.*s:%s/%s", (int)(colon - roots[i]), roots[i],
			            folder, colon + 1));
		else
			arguments[i + 1] = (char *)roots[i];
	}

	const int executable = OK(fcntl(program, F_DUPFD_CLOEXEC, GOFER_AUDIT_FD + 1));
	OK(dup2(OK(fcntl(socket, F_DUPFD_CLOEXEC, GOFER_AUDIT_FD + 1)), GOFER_SOCKET_FD));
	const int log = open(STAND_IN_LOG, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (log >= 0)
		OK(dup2(OK(fcntl(log, F_DUPFD_CLOEXEC, GOFER_AUDIT_FD + 1)), GOFER_AUDIT_FD));
	calls_refuse(bare || host_is("no_namespaces"), bare || host_is("no_landlock"));
	OK(fexecve(executable, arguments, (char *[]){NULL}));
	abort();
}

bool gofer_try_start(const char *const roots[], bool bare, pid_t *process)
{
	int sockets[2];
	OK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets));
	*process = OK(fork());
	if (*process == 0)
		gofer_execute(roots, sockets[1], bare);
	close(sockets[1]);
	connection = sockets[0];

	OWNED(host_fd) listener = {-1};
	const long length = message_receive(connection, buffer, sizeof buffer, &listener, 0);
	if (length == -EPIPE)
		return false;
	baton = (struct baton_client){0};
	if (listener.number >= 0 && !host_is("plain_user"))
		assert_int_equal(baton_client_start(&baton, connection, host_fd_take(&listener)), 0);
	struct gofer_greeting greeting;
	reply = reader_over((struct bytes){buffer, length});
	assert_int_equal(gofer_greeting_decode(&reply, &greeting), 0);
	assert_int_equal(greeting.user, geteuid());
	return true;
}

pid_t gofer_start(const char *const roots[])
{
	pid_t process;
	const bool started = gofer_try_start(roots, false, &process);
	if (!started && (host_is("no_namespaces") || host_is("no_landlock")))
		test_skip("this host lacks the other means of confinement too");
	assert_true(started);
	return process;
}

void gofer_hang_up(void)
{
	baton_client_stop(&baton);
	OK(close(connection));
}

static long exchange(struct bytes message, struct host_fd *attached)
{
	if (message.length > GOFER_MAX_MESSAGE_BYTES)
		baton_client_stop(&baton);
	if (baton.memory)
		return baton_call(&baton, connection, memmove(buffer, message.data, message.length),
		                  message.length, attached);
	assert_int_equal(message_send(connection, message, -1, 0), 0);
	return message_receive(connection, buffer, sizeof buffer, attached, 0);
}

int send_raw(struct bytes message)
{
	struct host_fd attached = {-1};
	const long length = exchange(message, &attached);
	assert_true(length > 0);
	host_close(reply_fd);
	reply_fd = attached.number;

	int32_t status;
	reply = reader_over((struct bytes){buffer, length});
	assert_int_equal(gofer_status_decode(&reply, &status), 0);
	if (status < 0)
		assert_int_equal(reply_fd, -1);
	return status;
}

int send_request(const struct gofer_request *request)
{
	struct writer writer = writer_over(buffer, sizeof buffer);
	gofer_request_encode(&writer, request);
	return send_raw((struct bytes){writer.data, writer.length});
}

int walk(uint32_t directory, const char *name, uint32_t new_handle)
{
	int32_t status = ASK(GOFER_WALK, .handle = directory, .step_count = 1, .steps = {{name, new_handle}});
	if (status == 0)
		assert_int_equal(gofer_status_decode(&reply, &status), 0);
	return status;
}

const char *names_in(uint32_t directory)
{
	static char names[1024];
	size_t length = 0;
	names[0] = '\0';
	assert_int_equal(ASK(GOFER_LIST, .handle = directory), 0);
	for (const char *name; reader_string(&reply, &name) == 0 && name[0];) {
		struct gofer_attributes attributes;
		assert_int_equal(gofer_attributes_decode(&reply, &attributes), 0);
		length += snprintf(names + length, sizeof names - length, "%s ", name);
		assert_true(length < sizeof names);
	}
	return names;
}
