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

static int warden_tell(struct warden_request request)
{
	OWNED(host_fd) pidfd = {in_namespace ? TRY(host_call(SYS_pidfd_open, request.pid, 0)) : -1};
	if (in_namespace)
		request.pid = 0;
	return message_send(warden, (struct bytes){(const uint8_t *)&request, sizeof request}, pidfd.number,
	                    0);
}

static int warden_ask(struct warden_request request, void *answer, size_t size)
{
	uint8_t buffer[WARDEN_MAX_REPLY_BYTES];
	TRY(warden_tell(request));
	const size_t length = TRY(message_receive(warden, buffer, sizeof buffer, NULL, 0));

	struct reader reply = reader_over((struct bytes){buffer, length});
	int32_t error;
	struct bytes payload;
	TRY(reader_i32(&reply, &error));
	TRY(error);
	TRY(reader_bytes(&reply, size, &payload));
	memcpy(answer, payload.data, size);
	return 0;
}

/* If the warden cannot be told, it has died, and the Sentry is about to. */
static void signal_send(enum warden_kind kind, pid_t pid, int signal_number)
{
	if (in_namespace)
		host_call(SYS_kill, kind == WARDEN_KILL_GROUP ? -pid : pid, signal_number);
	else
		warden_tell((struct warden_request){.kind = kind, .pid = pid});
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
	return warden_ask((struct warden_request){.kind = WARDEN_CPU_CLOCKS, .pid = pid}, clocks_ns,
	                  CPU_CLOCK_COUNT * sizeof *clocks_ns);
}

int host_process_memory_usage(pid_t pid, struct memory_usage *out)
{
	return warden_ask((struct warden_request){.kind = WARDEN_MEMORY_USAGE, .pid = pid}, out, sizeof *out);
}

int host_process_page_states(pid_t pid, struct platform_range range, uint8_t *states)
{
	const struct warden_request request = {WARDEN_PAGE_STATES, pid, range.start.value / LX_PAGE_SIZE,
	                                       range.length / LX_PAGE_SIZE};
	return warden_ask(request, states, request.page_count);
}

int host_process_footprint(pid_t pid, bool proportional, uint64_t *bytes)
{
	const enum warden_kind kind = proportional ? WARDEN_PROPORTIONAL_FOOTPRINT : WARDEN_FOOTPRINT;
	return warden_ask((struct warden_request){.kind = kind, .pid = pid}, bytes, sizeof *bytes);
}
