#include "launcher/named/stop.h"

#include <signal.h>
#include <time.h>

#include "base/timer.h"
#include "launcher/client.h"
#include "launcher/named/command.h"
#include "launcher/refuse.h"

#define POLL_INTERVAL_NS (5 * NS_PER_MS)
#define KILL_PATIENCE_NS (5 * NS_PER_SECOND)

/* Returns how many tasks the sandbox has left. */
static long tasks_request(const struct entry *entry, enum request_kind kind, uint32_t signal_number)
{
	OWNED(container_reply) reply = {0};
	TRY(sandbox_request(entry->socket_path, &(struct container_request){kind, .signal = signal_number},
	                    &reply));
	return reply.task_count;
}

static int tasks_signal_and_await(const struct entry *entry, uint32_t signal_number, uint64_t patience_ns)
{
	const int64_t start_ns = monotonic_now_ns();
	long count = TRY(tasks_request(entry, REQUEST_SIGNAL_ALL, signal_number));
	if (count > 0) {
		IGNORE(tasks_request(entry, REQUEST_SIGNAL_ALL, SIGCONT));
		IGNORE(tasks_request(entry, REQUEST_RESUME, 0));
	}
	while (count > 0 && (uint64_t)(monotonic_now_ns() - start_ns) < patience_ns) {
		nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL_NS}, NULL);
		count = TRY(tasks_request(entry, REQUEST_STATE, 0));
	}
	return 0;
}

/* The Sentry kills them itself if it can, since it writes some shared mappings back only as they go. */
static int tasks_end(const struct entry *entry, uint64_t grace_ns)
{
	if (grace_ns > 0)
		TRY(tasks_signal_and_await(entry, SIGTERM, grace_ns));
	return tasks_signal_and_await(entry, SIGKILL, KILL_PATIENCE_NS);
}

int named_stop(struct entry *entry, uint64_t grace_ns)
{
	if (entry_is_held(entry) && !entry->has_record)
		return unreachable_explain(entry, -ECONNREFUSED);
	if (entry_is_held(entry)) {
		IGNORE(tasks_end(entry, grace_ns));
		const int error = sandbox_stop(entry->socket_path);
		if (error < 0 && error != -ECONNREFUSED)
			return REFUSE("cannot stop the sandbox '%s': %s; it ends if you kill process %d",
			              entry->name, client_error_text(error), entry->record.supervisor);
	}
	return entry_retire(entry);
}
