/* platform.h in terms of this folder's threads and spaces. Every range is checked here. */
#include <string.h>

#include "base/math.h"
#include "platform/kvm/census.h"
#include "platform/kvm/copy.h"
#include "platform/kvm/kvm.h"
#include "platform/kvm/mappings.h"
#include "platform/kvm/scheduler.h"
#include "platform/kvm/x86_64/cpuid.h"
#include "platform/x86_64/fpu.h"

/* How much is populated or looked at before other fibers get a turn. */
#define PIECE_PAGES 512

static struct thread *own(const struct platform_thread *thread)
{
	return (struct thread *)thread;
}

static struct space *own_space(struct platform_space *space)
{
	return (struct space *)space;
}

static uint64_t kvm_address_limit(void)
{
	return WORKLOAD_END;
}

static int kvm_fpu_get(struct platform_thread *thread, void *image)
{
	scheduler_evict(own(thread), true);
	memcpy(image, own(thread)->context.fpu, platform_fpu_size());
	return 0;
}

static int kvm_fpu_set(struct platform_thread *thread, const void *image)
{
	scheduler_evict(own(thread), false);
	thread_context_fpu_set(&own(thread)->context, image);
	return 0;
}

static int thread_make(struct space *space, const void *fpu_image, struct platform_thread **out)
{
	struct thread *thread;
	TRY(thread_new(space, &thread));
	thread_context_fpu_set(&thread->context, fpu_image);
	*out = (struct platform_thread *)thread;
	return 0;
}

static int kvm_thread_new(UNUSED struct platform_nursery *nursery, struct platform_thread **out)
{
	uint8_t image[PLATFORM_FPU_MAX_BYTES];
	fpu_image_reset(image);
	OWNED(space) *space = NULL;
	TRY(space_new(&space));
	return thread_make(space, image, out);
}

static int kvm_thread_clone(struct platform_thread *parent, bool share_memory, struct platform_thread **out)
{
	if (own(parent)->dead)
		return -ESRCH;
	scheduler_evict(own(parent), true);
	OWNED(space) *copy = NULL;
	if (!share_memory)
		TRY(space_fork(own(parent)->space, &copy));
	return thread_make(copy ? copy : own(parent)->space, own(parent)->context.fpu, out);
}

static void kvm_thread_free(struct platform_thread *thread)
{
	thread_free(own(thread));
}

static struct platform_space *kvm_thread_space(const struct platform_thread *thread)
{
	return (struct platform_space *)own(thread)->space;
}

static struct platform_space *kvm_space_ref(struct platform_space *space)
{
	space_ref(own_space(space));
	return space;
}

static void kvm_space_unref(struct platform_space *space)
{
	space_unref(own_space(space));
}

static bool kvm_space_hold(struct platform_space *space)
{
	return threads_hold(own_space(space));
}

static void kvm_space_release(struct platform_space *space)
{
	hold_release(&own_space(space)->hold);
}

static int kvm_thread_run(struct platform_thread *thread, struct registers *registers, struct trap *trap)
{
	return thread_run(own(thread), registers, trap);
}

static uint64_t kvm_direct_entry(void)
{
	return guest_features.has_fsgsbase ? ring3_address(ring3_direct) : 0;
}

static void kvm_space_use_direct_entry(struct platform_space *space)
{
	own_space(space)->uses_direct_entry = true;
}

/* No thread can ignore an interrupt, so this dooms one too. */
static void kvm_thread_interrupt(struct platform_thread *thread)
{
	thread_interrupt(own(thread));
}

static void kvm_thread_on_death(struct platform_thread *thread, void (*died)(void *argument), void *argument)
{
	own(thread)->died = died;
	own(thread)->died_argument = argument;
}

static void kvm_thread_kill(struct platform_thread *thread)
{
	thread_kill(own(thread));
}

static int kvm_thread_footprint(struct platform_thread *thread, bool proportional, uint64_t *bytes)
{
	*bytes = census_footprint(own(thread)->space, proportional);
	return 0;
}

static struct cpu_time kvm_thread_cpu_time(struct platform_thread *thread)
{
	struct vcpu *vcpu = own(thread)->residence;
	if (vcpu && vcpu->account_ns)
		vcpu_account(vcpu, vcpu->account_ns);
	return own(thread)->cpu_time;
}

static int kvm_thread_memory_usage(struct platform_thread *thread, struct memory_usage *out)
{
	*out = census_usage(own(thread)->space);
	out->minor_faults = own(thread)->fault_count;
	return 0;
}

static void kvm_thread_finish(struct platform_thread *thread, struct memory_usage *out)
{
	*out = (struct memory_usage){.peak_resident_bytes =
	                                     census_usage(own(thread)->space).peak_resident_bytes,
	                             .minor_faults = own(thread)->fault_count};
	thread_free(own(thread));
}

/* Returns the range's end. */
static int64_t range_check(const struct platform_thread *thread, struct platform_range range)
{
	if (own(thread)->dead)
		return -ESRCH;
	const uint64_t start = range.start.value;
	if (start > WORKLOAD_END || range.length > WORKLOAD_END - start ||
	    !is_aligned(start | range.length, LX_PAGE_SIZE))
		return -EINVAL;
	return start + range.length;
}

static int kvm_thread_page_states(struct platform_thread *thread, struct platform_range range,
                                  uint8_t *states)
{
	const uint64_t end = TRY(range_check(thread, range));
	if (range.length / LX_PAGE_SIZE > PLATFORM_PAGE_STATES_MAX)
		return -EINVAL;
	census_page_states(own(thread)->space, range.start.value, end, states);
	return 0;
}

static int kvm_map(struct platform_thread *thread, const struct platform_mapping *mapping)
{
	TRY(range_check(thread, mapping->range));
	return mapping->range.length ? mappings_map(own(thread)->space, mapping) : -EINVAL;
}

static int kvm_unmap(struct platform_thread *thread, struct platform_range range)
{
	const uint64_t end = TRY(range_check(thread, range));
	return mappings_unmap(own(thread)->space, range.start.value, end);
}

static int kvm_protect(struct platform_thread *thread, struct platform_range range, uint32_t protection)
{
	const uint64_t end = TRY(range_check(thread, range));
	return mappings_protect(own(thread)->space, range.start.value, end, protection);
}

static int kvm_move(struct platform_thread *thread, struct platform_range from, guest_addr to)
{
	const uint64_t end = TRY(range_check(thread, from));
	const uint64_t to_end = TRY(range_check(thread, (struct platform_range){to, from.length}));
	if (to.value < end && from.start.value < to_end)
		return -EINVAL;
	return mappings_move(own(thread)->space, from.start.value, end, to.value);
}

static int kvm_advise(struct platform_thread *thread, struct platform_range range,
                      enum platform_advice advice)
{
	const bool populates = advice == ADVICE_POPULATE || advice == ADVICE_POPULATE_WRITE;
	const uint64_t step = populates ? PIECE_PAGES * LX_PAGE_SIZE : range.length;
	for (uint64_t done = 0; done < range.length; done += step) {
		if (done)
			fiber_yield();
		const uint64_t end = TRY(range_check(thread, range));
		const uint64_t start = range.start.value + done;
		TRY(mappings_advise(own(thread)->space, start, MIN(start + step, end), advice));
	}
	return 0;
}

static int kvm_residency(struct platform_thread *thread, struct platform_range range, guest_addr vector)
{
	struct space *space = own(thread)->space;
	const uint64_t end = TRY(range_check(thread, range));
	for (uint64_t done = 0; done < range.length / LX_PAGE_SIZE; done += PIECE_PAGES) {
		fiber_yield();
		uint8_t piece[PIECE_PAGES];
		const uint64_t start = range.start.value + done * LX_PAGE_SIZE;
		const size_t count = MIN(PIECE_PAGES, (end - start) / LX_PAGE_SIZE);
		TRY(census_residency(space, start, start + count * LX_PAGE_SIZE, piece));
		if (space_copy_out(space, vector.value + done, piece, count) != (long)count)
			return -EFAULT;
	}
	return 0;
}

static int kvm_compare_and_swap(struct platform_thread *thread, guest_addr address, uint32_t expected,
                                uint32_t desired, uint32_t *found)
{
	return thread_compare_and_swap(own(thread), address.value, expected, desired, found);
}

static long kvm_copy_in(struct platform_space *space, void *to, guest_addr from, size_t length)
{
	return space_copy_in(own_space(space), to, from.value, length);
}

static long kvm_copy_out(struct platform_space *space, guest_addr to, const void *from, size_t length)
{
	return space_copy_out(own_space(space), to.value, from, length);
}

const struct platform_operations kvm_operations = {
        .address_limit = kvm_address_limit,
        .thread_new = kvm_thread_new,
        .thread_clone = kvm_thread_clone,
        .thread_free = kvm_thread_free,
        .thread_space = kvm_thread_space,
        .space_ref = kvm_space_ref,
        .space_unref = kvm_space_unref,
        .space_hold = kvm_space_hold,
        .space_release = kvm_space_release,
        .thread_run = kvm_thread_run,
        .direct_entry = kvm_direct_entry,
        .space_use_direct_entry = kvm_space_use_direct_entry,
        .thread_interrupt = kvm_thread_interrupt,
        .thread_doom = kvm_thread_interrupt,
        .thread_on_death = kvm_thread_on_death,
        .thread_kill = kvm_thread_kill,
        .thread_footprint = kvm_thread_footprint,
        .thread_cpu_time = kvm_thread_cpu_time,
        .thread_memory_usage = kvm_thread_memory_usage,
        .thread_page_states = kvm_thread_page_states,
        .thread_finish = kvm_thread_finish,
        .map = kvm_map,
        .unmap = kvm_unmap,
        .protect = kvm_protect,
        .move = kvm_move,
        .advise = kvm_advise,
        .residency = kvm_residency,
        .compare_and_swap = kvm_compare_and_swap,
        .copy_in = kvm_copy_in,
        .copy_out = kvm_copy_out,
        .fpu_get = kvm_fpu_get,
        .fpu_set = kvm_fpu_set,
};
