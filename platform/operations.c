/* platform.h, passed on to the platform that was started. */
#include "platform/operations.h"

#include "platform/x86_64/fpu.h"

const struct platform_operations *platform_operations;

uint64_t platform_address_limit(void)
{
	return platform_operations->address_limit();
}

int platform_nursery_new(struct platform_nursery **out)
{
	return platform_operations->nursery_new ? platform_operations->nursery_new(out) : -ENOTSUP;
}

void platform_nursery_free(struct platform_nursery *nursery)
{
	platform_operations->nursery_free(nursery);
}

unsigned platform_nursery_processes(const struct platform_nursery *nursery,
                                    int32_t ids[PLATFORM_NURSERY_MAX_PROCESSES])
{
	return platform_operations->nursery_processes(nursery, ids);
}

int platform_thread_new(struct platform_nursery *nursery, struct platform_thread **out)
{
	return platform_operations->thread_new(nursery, out);
}

int platform_thread_clone(struct platform_thread *parent, bool share_memory, struct platform_thread **out)
{
	return platform_operations->thread_clone(parent, share_memory, out);
}

void platform_thread_free(struct platform_thread *thread)
{
	platform_operations->thread_free(thread);
}

struct platform_space *platform_thread_space(const struct platform_thread *thread)
{
	return platform_operations->thread_space(thread);
}

struct platform_space *platform_space_ref(struct platform_space *space)
{
	return platform_operations->space_ref(space);
}

void platform_space_unref(struct platform_space *space)
{
	platform_operations->space_unref(space);
}

bool platform_space_hold(struct platform_space *space)
{
	return platform_operations->space_hold(space);
}

void platform_space_release(struct platform_space *space)
{
	platform_operations->space_release(space);
}

int platform_thread_run(struct platform_thread *thread, struct registers *registers, struct trap *trap)
{
	return platform_operations->thread_run(thread, registers, trap);
}

uint64_t platform_direct_entry(void)
{
	return platform_operations->direct_entry();
}

void platform_space_use_direct_entry(struct platform_space *space)
{
	platform_operations->space_use_direct_entry(space);
}

void platform_thread_interrupt(struct platform_thread *thread)
{
	platform_operations->thread_interrupt(thread);
}

void platform_thread_doom(struct platform_thread *thread)
{
	platform_operations->thread_doom(thread);
}

void platform_thread_on_death(struct platform_thread *thread, void (*died)(void *argument), void *argument)
{
	platform_operations->thread_on_death(thread, died, argument);
}

void platform_thread_kill(struct platform_thread *thread)
{
	platform_operations->thread_kill(thread);
}

int platform_thread_footprint(struct platform_thread *thread, bool proportional, uint64_t *bytes)
{
	return platform_operations->thread_footprint(thread, proportional, bytes);
}

struct cpu_time platform_thread_cpu_time(struct platform_thread *thread)
{
	return platform_operations->thread_cpu_time(thread);
}

int platform_thread_memory_usage(struct platform_thread *thread, struct memory_usage *out)
{
	return platform_operations->thread_memory_usage(thread, out);
}

int platform_thread_page_states(struct platform_thread *thread, struct platform_range range, uint8_t *states)
{
	return platform_operations->thread_page_states(thread, range, states);
}

void platform_thread_finish(struct platform_thread *thread, struct memory_usage *out)
{
	platform_operations->thread_finish(thread, out);
}

int platform_map(struct platform_thread *thread, const struct platform_mapping *mapping)
{
	return platform_operations->map(thread, mapping);
}

int platform_unmap(struct platform_thread *thread, struct platform_range range)
{
	return platform_operations->unmap(thread, range);
}

int platform_protect(struct platform_thread *thread, struct platform_range range, uint32_t protection)
{
	return platform_operations->protect(thread, range, protection);
}

int platform_move(struct platform_thread *thread, struct platform_range from, guest_addr to)
{
	return platform_operations->move(thread, from, to);
}

int platform_advise(struct platform_thread *thread, struct platform_range range, enum platform_advice advice)
{
	return platform_operations->advise(thread, range, advice);
}

int platform_residency(struct platform_thread *thread, struct platform_range range, guest_addr vector)
{
	return platform_operations->residency(thread, range, vector);
}

int platform_compare_and_swap(struct platform_thread *thread, guest_addr address, uint32_t expected,
                              uint32_t desired, uint32_t *found)
{
	return platform_operations->compare_and_swap(thread, address, expected, desired, found);
}

long platform_transfer(struct platform_thread *thread, const struct platform_transfer *transfer)
{
	return platform_operations->transfer ? platform_operations->transfer(thread, transfer) : -ENOTSUP;
}

bool platform_parcel_take(struct platform_thread *thread, void *to, guest_addr from, size_t length)
{
	return platform_operations->parcel_take && platform_operations->parcel_take(thread, to, from, length);
}

bool platform_parcel_give(struct platform_thread *thread, guest_addr to, const void *from, size_t length)
{
	return platform_operations->parcel_give && platform_operations->parcel_give(thread, to, from, length);
}

long platform_copy_in(struct platform_space *space, void *to, guest_addr from, size_t length)
{
	return platform_operations->copy_in(space, to, from, length);
}

long platform_copy_out(struct platform_space *space, guest_addr to, const void *from, size_t length)
{
	return platform_operations->copy_out(space, to, from, length);
}

int platform_fpu_get(struct platform_thread *thread, void *image)
{
	TRY(platform_operations->fpu_get(thread, image));
	fpu_image_mark(image);
	return 0;
}

int platform_fpu_set(struct platform_thread *thread, struct bytes image)
{
	uint8_t checked[PLATFORM_FPU_MAX_BYTES];
	TRY(fpu_image_import(checked, image));
	return platform_operations->fpu_set(thread, checked);
}

int platform_fpu_reset(struct platform_thread *thread)
{
	uint8_t image[PLATFORM_FPU_MAX_BYTES];
	fpu_image_reset(image);
	return platform_operations->fpu_set(thread, image);
}
