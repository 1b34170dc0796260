#include "platform/stub/operations.h"

#include "platform/stub/stub.h"

static int stubs_fpu_get(struct platform_thread *thread, void *image)
{
	return stub_backend->fpu_get(thread, image);
}

static int stubs_fpu_set(struct platform_thread *thread, const void *image)
{
	return stub_backend->fpu_set(thread, image);
}

static bool stubs_parcel_take(struct platform_thread *thread, void *to, guest_addr from, size_t length)
{
	return stub_backend->parcel_take && stub_backend->parcel_take(thread, to, from, length);
}

static bool stubs_parcel_give(struct platform_thread *thread, guest_addr to, const void *from, size_t length)
{
	stub_parcel_settle(thread->space);
	if (!stub_backend->parcel_pack || !stub_backend->parcel_pack(thread, to, from, length))
		return false;
	thread->space->parcel_holder = thread;
	return true;
}

const struct platform_operations stubs_operations = {
        .address_limit = stubs_address_limit,
        .thread_new = stubs_thread_new,
        .thread_clone = stubs_thread_clone,
        .thread_free = stubs_thread_free,
        .thread_space = stubs_thread_space,
        .space_ref = stubs_space_ref,
        .space_unref = stubs_space_unref,
        .space_hold = stubs_space_hold,
        .space_release = stubs_space_release,
        .thread_run = stubs_thread_run,
        .direct_entry = stubs_direct_entry,
        .space_use_direct_entry = stubs_space_use_direct_entry,
        .thread_interrupt = stubs_thread_interrupt,
        .thread_doom = stubs_thread_doom,
        .thread_on_death = stubs_thread_on_death,
        .thread_kill = stub_expel,
        .thread_footprint = stubs_thread_footprint,
        .thread_cpu_time = stubs_thread_cpu_time,
        .thread_memory_usage = stubs_thread_memory_usage,
        .thread_page_states = stubs_thread_page_states,
        .thread_finish = stubs_thread_finish,
        .map = stubs_map,
        .unmap = stubs_unmap,
        .protect = stubs_protect,
        .move = stubs_move,
        .advise = stubs_advise,
        .residency = stubs_residency,
        .compare_and_swap = stubs_compare_and_swap,
        .copy_in = stubs_copy_in,
        .copy_out = stubs_copy_out,
        .transfer = stubs_transfer,
        .parcel_take = stubs_parcel_take,
        .parcel_give = stubs_parcel_give,
        .nursery_new = stubs_nursery_new,
        .nursery_free = stubs_nursery_free,
        .nursery_processes = stubs_nursery_processes,
        .fpu_get = stubs_fpu_get,
        .fpu_set = stubs_fpu_set,
};
