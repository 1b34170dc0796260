/* Facts about the system: its names, its figures, its log and its random numbers. */
#include "abi/system.h"

#include <string.h>

#include "abi/personality.h"
#include "abi/x86_64/machine.h"
#include "base/fiber.h"
#include "base/host.h"
#include "base/log.h"
#include "base/math.h"
#include "sentry/attributes/system.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/namespace/uts.h"
#include "sentry/security/cred.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/io.h"
#include "syscall-table/handlers.h"

/* Under UNAME26, Linux x.y calls itself 2.6.(60 + y). */
#define RELEASE_AS_2_6 "2.6.72-sentry"
#define RANDOM_CHUNK_BYTES (16 * KIB)
#define LOG_BUFFER_BYTES (16 * KIB)

long sys_uname(struct task *task, guest_addr names_addr)
{
	struct lx_utsname names = {.system = UTS_SYSTEM_NAME,
	                           .release = UTS_RELEASE,
	                           .version = UTS_VERSION,
	                           .machine = LX_MACHINE};
	memcpy(names.host, task->namespaces->uts->host_name, sizeof names.host);
	memcpy(names.domain, task->namespaces->uts->domain_name, sizeof names.domain);

	const uint32_t personality = task->attributes.personality;
	if (personality & LX_UNAME26)
		TRY(uts_name_set(names.release, bytes_of_string(RELEASE_AS_2_6)));
	if ((personality & LX_PER_MASK) == LX_PER_LINUX32)
		TRY(uts_name_set(names.machine, bytes_of_string(LX_MACHINE_32_BIT)));
	return copy_out(task, names_addr, &names, sizeof names);
}

static int set_name(struct task *task, char *name, guest_addr name_addr, int32_t length)
{
	if (!cred_capable_in(task->cred, task->namespaces->uts->namespace.owner, LX_CAP_SYS_ADMIN))
		return -EPERM;
	if (length < 0 || length > UTS_NAME_MAX)
		return -EINVAL;
	uint8_t value[UTS_NAME_MAX];
	TRY(copy_in(task, value, name_addr, length));
	return uts_name_set(name, (struct bytes){value, length});
}

long sys_sethostname(struct task *task, guest_addr name_addr, int32_t length)
{
	return set_name(task, task->namespaces->uts->host_name, name_addr, length);
}

long sys_setdomainname(struct task *task, guest_addr name_addr, int32_t length)
{
	return set_name(task, task->namespaces->uts->domain_name, name_addr, length);
}

long sys_personality(struct task *task, uint32_t personality)
{
	const uint32_t old = task->attributes.personality;
	if (personality != LX_PERSONALITY_QUERY)
		task->attributes.personality = personality;
	return old;
}

long sys_sysinfo(struct task *task, guest_addr info_addr)
{
	const struct memory_totals memory = system_memory(task);
	struct lx_sysinfo info = {
	        .uptime_seconds = (boottime_now_ns() + NS_PER_SECOND - 1) / NS_PER_SECOND,
	        .total_memory = memory.total_bytes,
	        .free_memory = memory.free_bytes,
	        .task_count = kernel.task_count,
	        .memory_unit_bytes = 1,
	};
	load_averages(info.loads);
	return copy_out(task, info_addr, &info, sizeof info);
}

long sys_getrandom(struct task *task, guest_addr buffer_addr, uint64_t length, uint32_t flags)
{
	const uint32_t contradiction = LX_GRND_RANDOM | LX_GRND_INSECURE;
	if ((flags & ~(LX_GRND_NONBLOCK | contradiction)) || (flags & contradiction) == contradiction)
		return -EINVAL;
	struct io io;
	TRY(io_over_guest(task, buffer_addr, MIN(length, INT32_MAX), &io));

	while (io.remaining > 0) {
		uint8_t chunk[RANDOM_CHUNK_BYTES];
		const size_t size = MIN(io.remaining, sizeof chunk);
		host_random(chunk, size);
		if (io_put(&io, chunk, size) < 0)
			return io.done > 0 ? (long)io.done : -EFAULT;
		if (io.remaining > 0)
			fiber_yield();
		if (task_is_interrupted(task))
			break;
	}
	return io.done;
}

/* The sandbox's log. The host's is not shown. */
static const char log_text[] = "<5>[    0.000000] Linux version " UTS_RELEASE " " UTS_VERSION "\n";
#define LOG_LENGTH (sizeof log_text - 1)

/* Reads from `*offset`, and advances it if `consume`. */
static long log_read(struct task *task, uint32_t *offset, bool consume, guest_addr buffer_addr,
                     int32_t length)
{
	if (!buffer_addr.value || length < 0)
		return -EINVAL;
	const size_t size = MIN(LOG_LENGTH - *offset, (size_t)length);
	TRY(copy_out(task, buffer_addr, log_text + *offset, size));
	if (consume)
		*offset += size;
	return size;
}

long sys_syslog(struct task *task, int32_t action, guest_addr buffer_addr, int32_t length)
{
	struct system_state *state = &kernel.system;
	if (action != LX_SYSLOG_READ_ALL && action != LX_SYSLOG_SIZE_BUFFER &&
	    !cred_capable(task->cred, LX_CAP_SYSLOG))
		return -EPERM;
	switch (action) {
	case LX_SYSLOG_CLOSE:
	case LX_SYSLOG_OPEN:
		return 0;
	case LX_SYSLOG_READ:
		while (state->log_read_bytes == LOG_LENGTH && buffer_addr.value && length > 0)
			TRY(task_block(task, DEADLINE_NEVER));
		return log_read(task, &state->log_read_bytes, true, buffer_addr, length);
	case LX_SYSLOG_READ_ALL:
	case LX_SYSLOG_READ_CLEAR:
		return log_read(task, &state->log_cleared_bytes, action == LX_SYSLOG_READ_CLEAR, buffer_addr,
		                length);
	case LX_SYSLOG_CLEAR:
		state->log_cleared_bytes = LOG_LENGTH;
		return 0;
	case LX_SYSLOG_SIZE_UNREAD:
		return LOG_LENGTH - state->log_read_bytes;
	case LX_SYSLOG_SIZE_BUFFER:
		return LOG_BUFFER_BYTES;
	default:
		LOG_UNSUPPORTED("syslog action %d", action);
		return -EINVAL;
	}
}
