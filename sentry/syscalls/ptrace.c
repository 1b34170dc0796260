/* The requests of ptrace. */
#include "sentry/kernel/ptrace.h"

#include "base/math.h"
#include "sentry/kernel/tracer.h"
#include "sentry/kernel/x86_64/debug_registers.h"
#include "sentry/kernel/x86_64/segments.h"
#include "sentry/mm/copy.h"
#include "sentry/security/cred.h"
#include "sentry/signal/delivery.h"
#include "syscall-table/handlers.h"

/* A request about a tracee that is stopped. Only access to its memory blocks. */
struct request {
	struct task *tracer;
	struct task *target;
	struct tracee *tracee;
	uint64_t address;
	uint64_t data;
};

static int reply(const struct request *request, const void *bytes, size_t length)
{
	return copy_out(request->tracer, GUEST_ADDR(request->data), bytes, length);
}

static int fetch(const struct request *request, void *bytes, size_t length)
{
	return copy_in(request->tracer, bytes, GUEST_ADDR(request->data), length);
}

/* A tracee may have gone on to execute a program that its tracer may not read. */
static bool may_reach_memory(const struct request *request)
{
	const struct process_attributes *process = &request->target->process->attributes;
	return process->dumpable ||
	       cred_capable_in(request->tracee->cred, process->memory_owner, LX_CAP_SYS_PTRACE);
}

static int peek_memory(const struct request *request)
{
	uint64_t word;
	if (!may_reach_memory(request) ||
	    task_read_forced(request->target, &word, GUEST_ADDR(request->address), sizeof word) !=
	            sizeof word)
		return -EIO;
	return reply(request, &word, sizeof word);
}

static int poke_memory(const struct request *request)
{
	const uint64_t word = request->data;
	if (!may_reach_memory(request) || task_write_forced(request->target, GUEST_ADDR(request->address),
	                                                    &word, sizeof word) != sizeof word)
		return -EIO;
	return 0;
}

static int peek_user_area(const struct request *request)
{
	uint64_t word;
	TRY(user_area_get(request->target, request->address, &word));
	return reply(request, &word, sizeof word);
}

/* Returns the length, shortened to the set's. */
static long transfer_registers(const struct request *request, uint64_t kind, struct lx_iovec buffer,
                               bool is_write)
{
	const uint64_t size = TRY(register_set_size(kind));
	const size_t length = MIN(buffer.length, size);
	uint8_t values[REGISTER_SET_MAX_BYTES];
	if (is_write) {
		TRY(copy_in(request->tracer, values, buffer.base, length));
		TRY(register_set_put(request->target, kind, (struct bytes){values, length}));
	} else {
		TRY(register_set_get(request->target, kind, values));
		TRY(copy_out(request->tracer, buffer.base, values, length));
	}
	return length;
}

static int transfer_whole_set(const struct request *request, uint64_t kind, bool is_write)
{
	TRY(transfer_registers(request, kind, (struct lx_iovec){GUEST_ADDR(request->data), UINT64_MAX},
	                       is_write));
	return 0;
}

static int transfer_named_set(const struct request *request, bool is_write)
{
	struct lx_iovec buffer;
	TRY(fetch(request, &buffer, sizeof buffer));
	if (!is_aligned(buffer.length, sizeof(uint64_t)))
		return -EINVAL;
	buffer.length = TRY(transfer_registers(request, (uint32_t)request->address, buffer, is_write));
	return reply(request, &buffer, sizeof buffer);
}

static int transfer_siginfo(const struct request *request, bool is_write)
{
	struct trace_stop *stop = request->tracee->stop;
	if (!stop->has_info)
		return -EINVAL;
	if (!is_write)
		return siginfo_copy_out(request->tracer, GUEST_ADDR(request->data), &stop->info);
	struct lx_siginfo info;
	TRY(siginfo_copy_in(request->tracer, GUEST_ADDR(request->data), &info));
	stop->info = info;
	return 0;
}

static int transfer_mask(const struct request *request, bool is_write)
{
	struct task_signals *signals = &request->target->signals;
	lx_sigset mask = signals->has_saved_blocked ? signals->saved_blocked : signals->blocked;
	if (request->address != sizeof mask)
		return -EINVAL;
	if (!is_write)
		return reply(request, &mask, sizeof mask);
	TRY(fetch(request, &mask, sizeof mask));
	signals->has_saved_blocked = false;
	signal_mask_set(request->target, mask);
	return 0;
}

static long peek_pending_signals(const struct request *request)
{
	struct lx_ptrace_peeksiginfo_args args;
	TRY(copy_in(request->tracer, &args, GUEST_ADDR(request->address), sizeof args));
	if ((args.flags & ~LX_PTRACE_PEEKSIGINFO_SHARED) || args.count < 0)
		return -EINVAL;

	const struct task *target = request->target;
	const struct signal_queue *queue =
	        args.flags ? &target->process->signals.pending : &target->signals.pending;
	uint64_t position = 0;
	long copied = 0;
	const struct queued_signal *entry;
	TAILQ_FOREACH (entry, &queue->entries, link) {
		if (copied == args.count)
			break;
		if (position++ < args.offset)
			continue;
		const guest_addr slot = GUEST_ADDR(request->data + copied * LX_SIGINFO_BYTES);
		if (siginfo_copy_out(request->tracer, slot, &entry->info) < 0)
			return copied ? copied : -EFAULT;
		copied++;
	}
	return copied;
}

static long describe_syscall(const struct request *request)
{
	struct lx_ptrace_syscall_info info = {0};
	const size_t length = tracer_describe_syscall(request->tracee, &info);
	TRY(reply(request, &info, MIN(length, request->address)));
	return length;
}

static long transfer(const struct request *request, int64_t operation)
{
	switch (operation) {
	case LX_PTRACE_PEEKTEXT:
	case LX_PTRACE_PEEKDATA:
		return peek_memory(request);
	case LX_PTRACE_POKETEXT:
	case LX_PTRACE_POKEDATA:
		return poke_memory(request);
	case LX_PTRACE_PEEKUSER:
		return peek_user_area(request);
	case LX_PTRACE_POKEUSER:
		return user_area_put(request->target, request->address, request->data);
	case LX_PTRACE_GETREGS:
	case LX_PTRACE_SETREGS:
		return transfer_whole_set(request, LX_NT_PRSTATUS, operation == LX_PTRACE_SETREGS);
	case LX_PTRACE_GETFPREGS:
	case LX_PTRACE_SETFPREGS:
		return transfer_whole_set(request, LX_NT_PRFPREG, operation == LX_PTRACE_SETFPREGS);
	case LX_PTRACE_GETREGSET:
	case LX_PTRACE_SETREGSET:
		return transfer_named_set(request, operation == LX_PTRACE_SETREGSET);
	case LX_PTRACE_GETSIGINFO:
	case LX_PTRACE_SETSIGINFO:
		return transfer_siginfo(request, operation == LX_PTRACE_SETSIGINFO);
	case LX_PTRACE_GETSIGMASK:
	case LX_PTRACE_SETSIGMASK:
		return transfer_mask(request, operation == LX_PTRACE_SETSIGMASK);
	case LX_PTRACE_ARCH_PRCTL:
		return segment_base_operate(request->tracer, request->target, request->data,
		                            request->address);
	case LX_PTRACE_GETEVENTMSG:
		return reply(request, &request->tracee->message, sizeof request->tracee->message);
	case LX_PTRACE_PEEKSIGINFO:
		return peek_pending_signals(request);
	case LX_PTRACE_GET_SYSCALL_INFO:
		return describe_syscall(request);
	default:
		return -EIO;
	}
}

static long control(const struct request *request, int64_t operation)
{
	const struct trace_mode mode = {
	        .stops_at_syscalls = operation == LX_PTRACE_SYSCALL,
	        .skips_syscalls = operation == LX_PTRACE_SYSEMU || operation == LX_PTRACE_SYSEMU_SINGLESTEP,
	        .steps = operation == LX_PTRACE_SINGLESTEP || operation == LX_PTRACE_SYSEMU_SINGLESTEP,
	};
	switch (operation) {
	case LX_PTRACE_CONT:
	case LX_PTRACE_SYSCALL:
	case LX_PTRACE_SINGLESTEP:
	case LX_PTRACE_SYSEMU:
	case LX_PTRACE_SYSEMU_SINGLESTEP:
		return tracer_resume(request->tracee, mode, request->data);
	case LX_PTRACE_DETACH:
		return tracer_detach(request->tracee, request->data);
	case LX_PTRACE_LISTEN:
		return tracer_listen(request->tracee);
	case LX_PTRACE_SETOPTIONS:
	case LX_PTRACE_OLDSETOPTIONS:
		return tracer_set_options(request->tracee, request->data);
	default:
		return transfer(request, operation);
	}
}

long sys_ptrace(struct task *task, int64_t operation, int32_t tid, uint64_t address, uint64_t data)
{
	if (operation == LX_PTRACE_TRACEME)
		return tracer_invite(task);
	struct task *target = task_find(task, tid);
	if (!target)
		return -ESRCH;
	if (operation == LX_PTRACE_ATTACH)
		return tracer_attach(task, target);
	if (operation == LX_PTRACE_SEIZE)
		return address ? -EIO : tracer_seize(task, target, data);
	if (ptrace_tracer(target) != task)
		return -ESRCH;

	if (operation == LX_PTRACE_KILL) {
		signal_task(target, LX_SIGKILL);
		return 0;
	}
	if (operation == LX_PTRACE_INTERRUPT) {
		if (!target->tracee->is_seized)
			return -EIO;
		tracee_request_trap(target);
		return 0;
	}
	if (!tracee_current_stop(target->tracee))
		return -ESRCH;
	return control(&(struct request){task, target, target->tracee, address, data}, operation);
}
