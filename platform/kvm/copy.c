#include "platform/kvm/copy.h"

#include <string.h>
#include <sys/mman.h>

#include "platform/kvm/fault.h"
#include "platform/kvm/machine.h"

static size_t rest_of_page(uint64_t address, size_t length)
{
	return MIN(length, LX_PAGE_SIZE - address % LX_PAGE_SIZE);
}

/* NULL unless the page is a frame. */
static uint8_t *frame_pointer(const struct space *space, uint64_t address)
{
	const uint64_t *entry = tables_find(&space->tables, address);
	if (!entry || page_kind(*entry) != PAGE_FRAME)
		return NULL;
	return machine_pointer((*entry & ENTRY_ADDRESS) + address % LX_PAGE_SIZE);
}

/* The length of the part of a range, from its start, that is still the file's. */
static size_t viewed_length(const struct space *space, uint64_t address, size_t length)
{
	size_t viewed = rest_of_page(address, length);
	while (viewed < length && !frame_pointer(space, address + viewed))
		viewed += rest_of_page(0, length - viewed);
	return viewed;
}

/* Each of these two copies some of a range within the area, and returns how much. */
static long piece_read(const struct space *space, const struct area *area, void *to, uint64_t from,
                       size_t length)
{
	const uint8_t *frame = frame_pointer(space, from);
	if (!frame && area->view)
		return view_read(to, area_physical(area, from), viewed_length(space, from, length));
	length = rest_of_page(from, length);
	if (frame)
		memcpy(to, frame, length);
	else
		memset(to, 0, length);
	return length;
}

static long piece_write(struct space *space, const struct area *area, uint64_t to, const void *from,
                        size_t length)
{
	if (area->shared)
		return view_write(area_physical(area, to), from, length);
	void *frame;
	TRY(space_writable_pointer(space, area, to, &frame));
	length = rest_of_page(to, length);
	memcpy(frame, from, length);
	return length;
}

int space_writable_pointer(struct space *space, const struct area *area, uint64_t address, void **out)
{
	CHECK(!area->shared);
	TRY(fault_in_page(space, area, align_down(address, LX_PAGE_SIZE), true));
	*out = frame_pointer(space, address);
	return 0;
}

long space_copy_in(struct space *space, void *to, uint64_t from, size_t length)
{
	size_t done = 0;
	while (done < length) {
		const struct area *area = area_at(&space->areas, from + done);
		if (!area || !area->protection)
			break;
		const long copied = piece_read(space, area, (uint8_t *)to + done, from + done,
		                               MIN(length - done, area->end - (from + done)));
		if (copied < 0)
			break;
		done += copied;
	}
	return done || !length ? (long)done : -EFAULT;
}

long space_copy_out(struct space *space, uint64_t to, const void *from, size_t length)
{
	size_t done = 0;
	while (done < length) {
		const struct area *area = area_at(&space->areas, to + done);
		if (!area || !(area->protection & PROT_WRITE))
			break;
		const long copied = piece_write(space, area, to + done, (const uint8_t *)from + done,
		                                MIN(length - done, area->end - (to + done)));
		if (copied < 0)
			break;
		done += copied;
	}
	return done || !length ? (long)done : -EFAULT;
}
