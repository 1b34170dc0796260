/* Native asynchronous I/O. */
#include "sentry/aio/aio.h"

#include "abi/errno.h"
#include "base/fiber.h"
#include "sentry/kernel/wait.h"
#include "sentry/mm/copy.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"
#include "syscall-table/handlers.h"

long sys_io_setup(struct task *task, uint32_t event_count, guest_addr id_addr)
{
	uint64_t id;
	TRY(copy_in(task, &id, id_addr, sizeof id));
	if (id != 0)
		return -EINVAL;
	id = TRY(aio_context_create(task, event_count));
	const int result = copy_out(task, id_addr, &id, sizeof id);
	if (result < 0)
		IGNORE(aio_context_destroy(task, id));
	return result;
}

long sys_io_destroy(struct task *task, uint64_t id)
{
	return aio_context_destroy(task, id);
}

long sys_io_submit(struct task *task, uint64_t id, int64_t count, guest_addr iocbs_addr)
{
	if (count < 0)
		return -EINVAL;
	OWNED(aio_context) *context = NULL;
	TRY(aio_context_get(task, id, &context));

	for (int64_t done = 0; done < count; done++) {
		/* Each of many requests may be a long transfer. */
		if (done > 0)
			fiber_yield();
		if (task_is_killed(task))
			return done ? done : -EINTR;

		guest_addr iocb_addr;
		int result = copy_in(task, &iocb_addr, GUEST_OFFSET(iocbs_addr, done * sizeof iocb_addr),
		                     sizeof iocb_addr);
		if (result == 0)
			result = aio_submit(task, context, iocb_addr);
		if (result < 0)
			return done ? done : result;
	}
	return count;
}

long sys_io_cancel(struct task *task, uint64_t id, guest_addr iocb_addr, UNUSED guest_addr event_addr)
{
	uint32_t key;
	TRY(copy_in(task, &key, GUEST_OFFSET(iocb_addr, offsetof(struct lx_iocb, key)), sizeof key));
	if (key != 0)
		return -EINVAL;
	OWNED(aio_context) *context = NULL;
	TRY(aio_context_get(task, id, &context));
	return aio_cancel(context, iocb_addr);
}

long sys_io_getevents(struct task *task, uint64_t id, int64_t least, int64_t most, guest_addr events_addr,
                      guest_addr timeout_addr)
{
	int64_t deadline_ns;
	TRY(deadline_copy_in(task, timeout_addr, &deadline_ns));
	OWNED(aio_context) *context = NULL;
	TRY(aio_context_get(task, id, &context));
	return aio_collect(task, context, least, most, events_addr, deadline_ns);
}

long sys_io_pgetevents(struct task *task, uint64_t id, int64_t least, int64_t most, guest_addr events_addr,
                       guest_addr timeout_addr, guest_addr sigset_addr)
{
	struct lx_aio_sigset sigset = {0};
	if (sigset_addr.value)
		TRY(copy_in(task, &sigset, sigset_addr, sizeof sigset));
	TRY(signal_mask_during_call(task, sigset.mask, sigset.size));
	const long result = sys_io_getevents(task, id, least, most, events_addr, timeout_addr);
	return result == -EINTR ? -ERESTARTNOHAND : result;
}
