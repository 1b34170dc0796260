/* mmap, munmap and brk: what backs a new region, and where it goes. */
#include "abi/personality.h"
#include "base/log.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/operations.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/mount.h"

/* What MAP_SHARED_VALIDATE lets through. */
#define VALID_MAP_FLAGS                                                                                      \
	(LX_MAP_SHARED_VALIDATE | LX_MAP_FIXED | LX_MAP_ANONYMOUS | LX_MAP_32BIT | LX_MAP_ABOVE4G |          \
	 LX_MAP_GROWSDOWN | LX_MAP_DENYWRITE | LX_MAP_EXECUTABLE | LX_MAP_LOCKED | LX_MAP_NORESERVE |        \
	 LX_MAP_POPULATE | LX_MAP_NONBLOCK | LX_MAP_STACK | LX_MAP_HUGETLB | LX_MAP_HUGE_SIZE_BITS)

uint32_t protection_for_task(const struct task *task, uint32_t protection, uint32_t max_protection)
{
	if ((protection & LX_PROT_READ) && (task->attributes.personality & LX_READ_IMPLIES_EXEC))
		return protection | (max_protection & LX_PROT_EXEC);
	return protection;
}

int file_backing(struct region_attributes *attributes, uint64_t length, struct memory_object **object)
{
	struct file *file = attributes->file;
	const bool executable = !(file->path.mount->flags & LX_MS_NOEXEC);
	struct map_request request = {
	        .offset = attributes->offset,
	        .length = length,
	        .shared = (attributes->flags & REGION_SHARED) != 0,
	        .writable = (attributes->protection & LX_PROT_WRITE) != 0,
	};
	request.may_write = request.shared && file->writable;

	if (request.offset > INT64_MAX - length)
		return -EOVERFLOW;
	if (!file->readable || (request.shared && request.writable && !file->writable))
		return -EACCES;
	if (!executable && (attributes->protection & LX_PROT_EXEC))
		return -EPERM;
	if (!file->operations->map)
		return -ENODEV;

	OWNED(memory_object) *backing = NULL;
	TRY(file->operations->map(file, &request, &backing));
	if (backing && backing->write_sealed && request.shared) {
		if (request.writable)
			return -EPERM;
		request.may_write = false;
	}
	attributes->max_protection = LX_PROT_READ | (executable ? LX_PROT_EXEC : 0) |
	                             (request.may_write || !request.shared ? LX_PROT_WRITE : 0);
	attributes->object = backing;
	*object = TAKE(backing);
	file_accessed(file);
	return 0;
}

/* Charged in full: one mapped page keeps all the others alive, and no process shows them as resident. */
static int shared_zeros_backing(struct region_attributes *attributes, uint64_t length,
                                struct memory_object **object)
{
	TRY(memory_object_new_charged(length, object));
	attributes->object = *object;
	attributes->file = NULL;
	attributes->name = "/dev/zero (deleted)";
	return 0;
}

/* Returns the region's flags. */
static int decode_flags(const struct task *task, const struct mmap_call *call)
{
	const uint32_t type = call->flags & LX_MAP_TYPE;
	const bool shared = type == LX_MAP_SHARED || (type == LX_MAP_SHARED_VALIDATE && call->file);

	if (call->flags & LX_MAP_HUGETLB) {
		LOG_UNSUPPORTED("mmap with MAP_HUGETLB");
		return call->file ? -EINVAL : -ENOMEM;
	}
	if ((call->flags & LX_MAP_LOCKED) && !task_may_lock_memory(task))
		return -EPERM;
	if (type == LX_MAP_DROPPABLE)
		LOG_UNSUPPORTED("mmap with MAP_DROPPABLE");
	if (!shared && type != LX_MAP_PRIVATE)
		return -EINVAL;
	if (type == LX_MAP_SHARED_VALIDATE && (call->flags & ~VALID_MAP_FLAGS)) {
		LOG_UNSUPPORTED("mmap with the flags %#x", call->flags & ~VALID_MAP_FLAGS);
		return -EOPNOTSUPP;
	}
	if ((call->flags & LX_MAP_GROWSDOWN) && (shared || call->file))
		return -EINVAL;
	return (shared ? REGION_SHARED : 0) | (call->flags & LX_MAP_GROWSDOWN ? REGION_GROWS_DOWN : 0) |
	       (call->flags & LX_MAP_NORESERVE ? REGION_NO_RESERVE : 0) |
	       (call->flags & LX_MAP_LOCKED ? REGION_LOCKED : 0);
}

static int choose_range(const struct mm *mm, const struct mmap_call *call, struct range *out)
{
	if (!(call->flags & (LX_MAP_FIXED | LX_MAP_FIXED_NOREPLACE))) {
		const struct placement placement = {
		        .hint = call->address,
		        .length = call->length,
		        .below_2_gib = (call->flags & LX_MAP_32BIT) != 0,
		};
		return mm_place(mm, placement, out);
	}
	if (!range_of_pages(call->address, call->length, out) || !range_is_usable(*out))
		return -ENOMEM;
	if (!is_aligned(call->address, LX_PAGE_SIZE))
		return -EINVAL;
	return (call->flags & LX_MAP_FIXED_NOREPLACE) && !range_is_free(mm, *out) ? -EEXIST : 0;
}

long mm_mmap(struct task *task, const struct mmap_call *call)
{
	if (call->length > platform_address_limit())
		return -ENOMEM;
	struct region_attributes attributes = {
	        .protection = call->protection & LX_PROT_ALL,
	        .max_protection = LX_PROT_ALL,
	        .flags = TRY(decode_flags(task, call)),
	        .file = call->file,
	        .offset = call->offset,
	};

	/* A filesystem may take any time over this, so the mutex comes afterwards. */
	OWNED(memory_object) *object = NULL;
	if (call->file)
		TRY(file_backing(&attributes, call->length, &object));
	if (!object) {
		attributes.offset = 0;
		if (attributes.flags & REGION_SHARED)
			TRY(shared_zeros_backing(&attributes, call->length, &object));
	}
	attributes.protection = protection_for_task(task, attributes.protection, attributes.max_protection);

	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);
	struct range range;
	TRY(choose_range(editor.mm, call, &range));
	TRY(mm_map(&editor, range, &attributes));
	if ((call->flags & (LX_MAP_POPULATE | LX_MAP_NONBLOCK)) == LX_MAP_POPULATE)
		mm_populate(&editor, range);
	return (long)range.start;
}

int mm_munmap(struct task *task, struct range range)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);
	range.end = MIN(range.end, platform_address_limit());
	return mm_unmap(&editor, range);
}

static int move_break(const struct mm_editor *editor, uint64_t wanted)
{
	const struct mm_layout *layout = &editor->mm->layout;
	const uint64_t data_bytes = layout->data_end - layout->data_start;
	if (wanted < layout->heap_start || wanted >= platform_address_limit() ||
	    wanted - layout->heap_start + data_bytes > task_limit(editor->task, LX_RLIMIT_DATA))
		return -ENOMEM;

	const uint64_t old_end = MIN(align_up(layout->heap_end, LX_PAGE_SIZE), platform_address_limit());
	const uint64_t new_end = align_up(wanted, LX_PAGE_SIZE);
	if (new_end <= old_end)
		return mm_unmap(editor, (struct range){new_end, old_end});

	/* As on Linux, a page stays free between the heap and whatever follows. */
	if (!range_is_free(editor->mm, (struct range){old_end, new_end + LX_PAGE_SIZE}))
		return -ENOMEM;
	const struct region_attributes attributes = {
	        .protection = protection_for_task(editor->task, LX_PROT_READ | LX_PROT_WRITE, LX_PROT_ALL),
	        .max_protection = LX_PROT_ALL,
	};
	return mm_map(editor, (struct range){old_end, new_end}, &attributes);
}

uint64_t mm_set_break(struct task *task, uint64_t wanted)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);
	if (move_break(&editor, wanted) == 0)
		editor.mm->layout.heap_end = wanted;
	return editor.mm->layout.heap_end;
}
