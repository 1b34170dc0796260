/* poll and select. */
#include "sentry/poll/poll.h"

#include <string.h>

#include "abi/personality.h"
#include "base/fiber.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

#define US_PER_SECOND (NS_PER_SECOND / NS_PER_US)
#define SET_WORD_BITS 64
#define SELECT_SETS 3

/* What makes a descriptor ready in each of select's sets. The first of each is in that set alone. */
static const struct {
	uint16_t own;
	uint16_t others;
} select_events[SELECT_SETS] = {
        {LX_POLLIN, LX_POLLRDNORM | LX_POLLRDBAND | LX_POLLHUP | LX_POLLERR},
        {LX_POLLOUT, LX_POLLWRNORM | LX_POLLWRBAND | LX_POLLERR},
        {LX_POLLPRI, 0},
};

static long poll_until(struct task *task, guest_addr fds_addr, uint32_t count, int64_t deadline_ns)
{
	if (count > task_limit(task, LX_RLIMIT_NOFILE))
		return -EINVAL;
	const size_t size = count * sizeof(struct lx_pollfd);
	SCOPED struct lx_pollfd *given = memory_alloc_uninitialised(2 * size + 1);
	if (!given)
		return -ENOMEM;
	TRY(copy_in(task, given, fds_addr, size));

	struct lx_pollfd *entries = given + count;
	for (uint32_t i = 0; i < count; i++)
		entries[i] = (struct lx_pollfd){given[i].fd, given[i].events | LX_POLLERR | LX_POLLHUP, 0};
	const uint64_t parks = fiber_park_count();
	const long result = poll_wait(task, entries, count, deadline_ns);
	/* The entries are written back whole, which must not undo what another thread changed meanwhile. */
	if (fiber_park_count() != parks)
		TRY(copy_in(task, given, fds_addr, size));
	for (uint32_t i = 0; i < count; i++)
		given[i].returned_events = entries[i].returned_events;
	TRY(copy_out(task, fds_addr, given, size));
	return result;
}

static long poll_resume(struct task *task, const struct restart_block *block)
{
	const long result = poll_until(task, block->address, block->values[0], block->deadline_ns);
	return result == -ERESTARTNOHAND ? task_restart_with(task, block) : result;
}

long sys_poll(struct task *task, guest_addr fds_addr, uint32_t count, int32_t timeout_ms)
{
	const struct restart_block block = {
	        .resume = poll_resume,
	        .deadline_ns = deadline_after_ms(timeout_ms),
	        .address = fds_addr,
	        .values = {count},
	};
	return poll_resume(task, &block);
}

struct timeout {
	guest_addr address; /* null to wait for ever */
	int64_t length_ns;
	int64_t deadline_ns;
	int (*copy_out)(struct task *task, guest_addr address, int64_t ns);
};

static int timeout_from_timespec(struct task *task, guest_addr address, struct timeout *out)
{
	int64_t length_ns = DEADLINE_NEVER;
	if (address.value)
		TRY(timespec_copy_in(task, address, &length_ns));
	*out = (struct timeout){address, length_ns, deadline_after(length_ns), timespec_copy_out};
	return 0;
}

/* Unlike other calls, select takes a million microseconds or more. */
static int timeout_from_timeval(struct task *task, guest_addr address, struct timeout *out)
{
	int64_t length_ns = DEADLINE_NEVER;
	if (address.value) {
		struct lx_timeval given;
		TRY(copy_in(task, &given, address, sizeof given));
		const struct lx_timespec time = {
		        add_saturating(given.seconds, given.microseconds / US_PER_SECOND),
		        given.microseconds % US_PER_SECOND * NS_PER_US};
		if (!timespec_is_valid(time))
			return -EINVAL;
		length_ns = timespec_to_ns(time);
	}
	*out = (struct timeout){address, length_ns, deadline_after(length_ns), timeval_copy_out};
	return 0;
}

/* Writes back the time that is left. Without that a restart would wait too long, so there is none. */
static long timeout_finish(struct task *task, const struct timeout *timeout, long result)
{
	if (!timeout->address.value || timeout->length_ns == 0)
		return result;
	const bool written =
	        !(task->attributes.personality & LX_STICKY_TIMEOUTS) &&
	        timeout->copy_out(task, timeout->address, deadline_remaining_ns(timeout->deadline_ns)) == 0;
	return !written && result == -ERESTARTNOHAND ? -EINTR : result;
}

long sys_ppoll(struct task *task, guest_addr fds_addr, uint32_t count, guest_addr timeout_addr,
               guest_addr mask_addr, uint64_t mask_size)
{
	struct timeout timeout;
	TRY(timeout_from_timespec(task, timeout_addr, &timeout));
	TRY(signal_mask_during_call(task, mask_addr, mask_size));
	return timeout_finish(task, &timeout, poll_until(task, fds_addr, count, timeout.deadline_ns));
}

struct descriptor_sets {
	uint32_t limit; /* no descriptor from here on is looked at */
	size_t words;   /* in each set */
	uint64_t *bits;
};

static void descriptor_sets_cleanup(struct descriptor_sets *sets)
{
	memory_free(sets->bits);
}

static uint64_t *set_word(const struct descriptor_sets *sets, size_t set, uint32_t fd)
{
	return &sets->bits[set * sets->words + fd / SET_WORD_BITS];
}

/* Returns how many entries there are, which is at most `sets->limit`. */
static long sets_to_entries(struct task *task, const struct descriptor_sets *sets, struct lx_pollfd *entries)
{
	long count = 0;
	for (uint32_t fd = 0; fd < sets->limit; fd++) {
		uint16_t events = 0;
		for (size_t set = 0; set < SELECT_SETS; set++)
			if (*set_word(sets, set, fd) >> fd % SET_WORD_BITS & 1)
				events |= select_events[set].own | select_events[set].others;
		if (!events)
			continue;
		if (!fd_table_peek(task->fds, fd))
			return -EBADF;
		entries[count++] = (struct lx_pollfd){.fd = fd, .events = events};
	}
	return count;
}

/* Returns how many bits it set. A descriptor that was closed meanwhile is ready for everything. */
static long sets_from_entries(const struct descriptor_sets *sets, const struct lx_pollfd *entries,
                              size_t count)
{
	memset(sets->bits, 0, SELECT_SETS * sets->words * sizeof *sets->bits);
	long ready = 0;
	for (const struct lx_pollfd *entry = entries; entry < entries + count; entry++) {
		for (size_t set = 0; set < SELECT_SETS; set++) {
			const uint16_t events =
			        select_events[set].own | select_events[set].others | LX_POLLNVAL;
			if (!(entry->events & select_events[set].own) || !(entry->returned_events & events))
				continue;
			*set_word(sets, set, entry->fd) |= 1ULL << entry->fd % SET_WORD_BITS;
			ready++;
		}
	}
	return ready;
}

static long select_until(struct task *task, int32_t limit, const guest_addr set_addrs[SELECT_SETS],
                         int64_t deadline_ns)
{
	if (limit < 0)
		return -EINVAL;
	OWNED(descriptor_sets) sets = {.limit =
	                                       MIN((uint32_t)limit, MAX(task->fds->capacity, SET_WORD_BITS))};
	sets.words = align_up(sets.limit, SET_WORD_BITS) / SET_WORD_BITS;
	sets.bits = memory_array(SELECT_SETS * sets.words + 1, sizeof *sets.bits);
	SCOPED struct lx_pollfd *entries = memory_alloc_uninitialised((sets.limit + 1) * sizeof *entries);
	if (!sets.bits || !entries)
		return -ENOMEM;

	const size_t set_size = sets.words * sizeof *sets.bits;
	for (size_t set = 0; set < SELECT_SETS; set++)
		if (set_addrs[set].value)
			TRY(copy_in(task, set_word(&sets, set, 0), set_addrs[set], set_size));
	const size_t count = TRY(sets_to_entries(task, &sets, entries));
	TRY(poll_wait(task, entries, count, deadline_ns));
	const long ready = sets_from_entries(&sets, entries, count);
	for (size_t set = 0; set < SELECT_SETS; set++)
		if (set_addrs[set].value)
			TRY(copy_out(task, set_addrs[set], set_word(&sets, set, 0), set_size));
	return ready;
}

long sys_select(struct task *task, int32_t limit, guest_addr read_addr, guest_addr write_addr,
                guest_addr except_addr, guest_addr timeout_addr)
{
	struct timeout timeout;
	TRY(timeout_from_timeval(task, timeout_addr, &timeout));
	const guest_addr set_addrs[SELECT_SETS] = {read_addr, write_addr, except_addr};
	return timeout_finish(task, &timeout, select_until(task, limit, set_addrs, timeout.deadline_ns));
}

long sys_pselect6(struct task *task, int32_t limit, guest_addr read_addr, guest_addr write_addr,
                  guest_addr except_addr, guest_addr timeout_addr, guest_addr mask_and_size_addr)
{
	struct lx_iovec mask = {0};
	if (mask_and_size_addr.value)
		TRY(copy_in(task, &mask, mask_and_size_addr, sizeof mask));
	struct timeout timeout;
	TRY(timeout_from_timespec(task, timeout_addr, &timeout));
	TRY(signal_mask_during_call(task, mask.base, mask.length));
	const guest_addr set_addrs[SELECT_SETS] = {read_addr, write_addr, except_addr};
	return timeout_finish(task, &timeout, select_until(task, limit, set_addrs, timeout.deadline_ns));
}
