#include "platform/host/process.h"

#include <signal.h>
#include <string.h>

#include "base/message.h"
#include "platform/stub/layout.h"

static int warden = -1;
static bool in_namespace;

void host_processes_init(int warden_socket, bool has_pid_namespace)
{
	warden = warden_socket;
	in_namespace = has_pid_namespace;
}

static int warden_tell(enum warden_request kind, pid_t pid)
{
	OWNED(host_fd) pidfd = {in_namespace ? TRY(host_call(SYS_pidfd_open, pid, 0)) : -1};
	const uint32_t request[] = {kind, in_namespace ? 0 : pid};
	return message_send(warden, (struct bytes){(const uint8_t *)request, sizeof request}, pidfd.number,
	                    0);
}

static int warden_ask(enum warden_request kind, pid_t pid, void *answer, size_t size)
{
	uint64_t reply[WARDEN_REPLY_WORDS] = {0};
	TRY(warden_tell(kind, pid));
	TRY(message_receive(warden, reply, sizeof reply, NULL, 0));
	TRY(-(int)reply[0]);
	memcpy(answer, reply + 1, size);
	return 0;
}

/* If the warden cannot be told, it has died, and the Sentry is about to. */
static void signal_send(enum warden_request kind, pid_t pid, int signal_number)
{
	if (in_namespace)
		host_call(SYS_kill, kind == WARDEN_KILL_GROUP ? -pid : pid, signal_number);
	else
		warden_tell(kind, pid);
}

void host_process_interrupt(pid_t pid)
{
	signal_send(WARDEN_INTERRUPT, pid, STUB_INTERRUPT_SIGNAL);
}

void host_process_kill(pid_t pid)
{
	signal_send(WARDEN_KILL, pid, SIGKILL);
}

void host_process_kill_group(pid_t group)
{
	signal_send(WARDEN_KILL_GROUP, group, SIGKILL);
}

int host_process_cpu_clocks(pid_t pid, uint64_t clocks_ns[CPU_CLOCK_COUNT])
{
	if (in_namespace)
		return cpu_clocks_read(pid, clocks_ns);
	return warden_ask(WARDEN_CPU_CLOCKS, pid, clocks_ns, CPU_CLOCK_COUNT * sizeof *clocks_ns);
}

int host_process_memory_usage(pid_t pid, struct memory_usage *out)
{
	_Static_assert(sizeof *out == (WARDEN_REPLY_WORDS - 1) * sizeof(uint64_t), "a word for each member");
	return warden_ask(WARDEN_MEMORY_USAGE, pid, out, sizeof *out);
}
