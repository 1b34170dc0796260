/* System V shared memory. A segment is charged in full when it is made, and gets its memfd when attached. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/log.h"
#include "base/memory.h"
#include "sentry/ipc/system_v.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/operations.h"

#define STAT_BLOCK_BYTES 512

/* The IPC object holds a reference to `memory`, whose last one frees the segment. */
struct shared_segment {
	struct ipc_object object;
	struct memory_object memory;
	uint64_t size_bytes;
	int64_t attach_time;
	int64_t detach_time;
	struct pid *creator;
	struct pid *last_user;
	char name[sizeof "/SYSV00000000 (deleted)"];
};

static struct shared_segment *segment_of(struct ipc_object *object)
{
	return CONTAINER_OF(object, struct shared_segment, object);
}

static struct ipc_table *table_of(const struct task *task)
{
	return &task_ipc_namespace(task)->shared_segments;
}

static uint64_t mapped_length(const struct shared_segment *segment)
{
	return align_up(segment->size_bytes, LX_PAGE_SIZE);
}

static void memory_release(struct memory_object *memory)
{
	struct shared_segment *segment = CONTAINER_OF(memory, struct shared_segment, memory);
	host_close(memory->host_fd);
	memory_uncharge(mapped_length(segment));
	pid_cleanup(&segment->creator);
	pid_cleanup(&segment->last_user);
	memory_free(segment);
}

static void remove_if_abandoned(struct shared_segment *segment)
{
	if (segment->object.table && (segment->object.mode & LX_SHM_DEST) &&
	    segment->memory.region_count == 0)
		ipc_object_remove(&segment->object);
}

/* As on Linux, each region is an attachment, whether shmat, fork or a split made it. */
static void attachments_changed(struct memory_object *memory, int change)
{
	struct shared_segment *segment = CONTAINER_OF(memory, struct shared_segment, memory);
	*(change > 0 ? &segment->attach_time : &segment->detach_time) = ipc_now();
	const struct task *task = task_current();
	if (task)
		ipc_remember_pid(&segment->last_user, task->process->pid);
	remove_if_abandoned(segment);
}

static const struct memory_object_operations memory_operations = {
        .release = memory_release,
        .regions_changed = attachments_changed,
};

static void segment_removed(struct ipc_object *object)
{
	object->table->total_size -= mapped_length(segment_of(object)) / LX_PAGE_SIZE;
}

static void segment_free(struct ipc_object *object)
{
	memory_object_unref(&segment_of(object)->memory);
}

const struct ipc_kind shared_segment_kind = {.removed = segment_removed, .free = segment_free};

static int segment_new(struct task *task, int32_t key, uint64_t size_bytes, uint32_t flags)
{
	struct ipc_namespace *ipc = task_ipc_namespace(task);
	struct ipc_table *table = &ipc->shared_segments;
	if (size_bytes == 0 || size_bytes > ipc->limits.shmmax || size_bytes > INT64_MAX - LX_PAGE_SIZE)
		return -EINVAL;
	const uint64_t length = align_up(size_bytes, LX_PAGE_SIZE);
	if (table->total_size + length / LX_PAGE_SIZE > ipc->limits.shmall)
		return -ENOSPC;
	if (flags & LX_SHM_HUGETLB) {
		LOG_UNSUPPORTED("shmget with SHM_HUGETLB");
		return -ENOMEM;
	}
	TRY(ipc_table_check_room(table, ipc->limits.shmmni));

	SCOPED struct shared_segment *segment = memory_new(struct shared_segment);
	if (!segment)
		return -ENOMEM;
	TRY(memory_charge(length));
	memory_object_init(&segment->memory, &memory_operations, -1, memory_identity_new());
	segment->size_bytes = size_bytes;
	segment->creator = pid_ref(task->process->pid);
	IGNORE(snprintf(segment->name, sizeof segment->name, "/SYSV%08x (deleted)", (uint32_t)key));
	table->total_size += length / LX_PAGE_SIZE;
	return ipc_table_add(table, &TAKE(segment)->object, task->cred, key, flags);
}

int shared_segment_get(struct task *task, int32_t key, uint64_t size_bytes, uint32_t flags)
{
	struct ipc_object *object;
	TRY(ipc_table_find_key(table_of(task), key, flags, &object));
	if (!object)
		return segment_new(task, key, size_bytes, flags);
	TRY(size_bytes > segment_of(object)->size_bytes ? -EINVAL
	                                                : ipc_object_check(object, task->cred, flags));
	return object->id;
}

static int ensure_pages(struct shared_segment *segment)
{
	if (segment->memory.host_fd >= 0)
		return 0;
	const int host_fd = host_memfd_new("segment", mapped_length(segment));
	if (host_fd < 0)
		return -ENOMEM;
	segment->memory.host_fd = host_fd;
	return 0;
}

static int choose_range(const struct mm *mm, guest_addr address, uint64_t length, uint32_t flags,
                        struct range *out)
{
	if (address.value == 0)
		return flags & LX_SHM_REMAP ? -EINVAL
		                            : mm_place(mm, (struct placement){.length = length}, out);

	const uint64_t start = align_down(address.value, LX_PAGE_SIZE);
	if ((start != address.value && !(flags & LX_SHM_RND)) || !range_of_pages(start, length, out))
		return -EINVAL;
	return (flags & LX_SHM_REMAP ? start != 0 : range_is_free(mm, *out)) ? 0 : -EINVAL;
}

long shared_segment_attach(struct task *task, int32_t id, guest_addr address, uint32_t flags)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);

	const bool writes = !(flags & LX_SHM_RDONLY);
	const bool executes = (flags & LX_SHM_EXEC) != 0;
	const uint32_t access = IPC_READ | (writes ? IPC_WRITE : 0) | (executes ? IPC_EXECUTE : 0);
	struct ipc_object *object;
	TRY(ipc_table_get(table_of(task), task->cred, id, access, &object));
	struct shared_segment *segment = segment_of(object);
	struct range range;
	TRY(choose_range(editor.mm, address, mapped_length(segment), flags, &range));
	TRY(ensure_pages(segment));

	const struct region_attributes attributes = {
	        .protection = LX_PROT_READ | (writes ? LX_PROT_WRITE : 0) | (executes ? LX_PROT_EXEC : 0),
	        .max_protection = writes ? LX_PROT_ALL : LX_PROT_READ | LX_PROT_EXEC,
	        .flags = REGION_SHARED,
	        .object = &segment->memory,
	        .name = segment->name,
	};
	TRY(mm_map(&editor, range, &attributes));
	return (long)range.start;
}

/* Whether the region is a piece of a segment that was attached at `base`. */
static bool is_attached_at(const struct region *region, uint64_t base)
{
	const struct memory_object *object = region->attributes.object;
	return object && object->operations == &memory_operations &&
	       region->span.start - base == region->attributes.offset;
}

/* mprotect and munmap may have left the attachment in pieces, even without its first page. */
int shared_segment_detach(struct task *task, guest_addr address)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);

	const struct region *region = region_after(editor.mm, address.value);
	while (region && !is_attached_at(region, address.value))
		region = region_next(region);
	if (!region)
		return -EINVAL;

	OWNED(memory_object) *memory = memory_object_ref(region->attributes.object);
	const uint64_t end =
	        address.value + mapped_length(CONTAINER_OF(memory, struct shared_segment, memory));
	do {
		const struct range range = region_range(region);
		if (region->attributes.object == memory && is_attached_at(region, address.value))
			TRY(mm_unmap(&editor, range));
		region = region_after(editor.mm, range.end);
	} while (region && region->span.end <= end);
	return 0;
}

static uint64_t resident_bytes(const struct shared_segment *segment)
{
	struct stat status = {0};
	if (segment->memory.host_fd < 0 || host_call(SYS_fstat, segment->memory.host_fd, &status) < 0)
		return 0;
	return (uint64_t)status.st_blocks * STAT_BLOCK_BYTES;
}

static struct lx_shmid_ds segment_status(const struct shared_segment *segment, const struct task *viewer)
{
	return (struct lx_shmid_ds){
	        .permissions = ipc_object_permissions(&segment->object, viewer->cred),
	        .size_bytes = segment->size_bytes,
	        .attach_time = segment->attach_time,
	        .detach_time = segment->detach_time,
	        .change_time = segment->object.change_time,
	        .creator = pid_number(viewer, segment->creator),
	        .last_user = pid_number(viewer, segment->last_user),
	        .attach_count = segment->memory.region_count,
	};
}

static int control_stat(struct task *task, int32_t id, enum ipc_stat_kind kind, guest_addr buffer)
{
	struct ipc_object *object;
	const int result = TRY(ipc_table_get_for_stat(table_of(task), task->cred, id, kind, &object));
	const struct lx_shmid_ds status = segment_status(segment_of(object), task);
	TRY(copy_out(task, buffer, &status, sizeof status));
	return result;
}

/* A segment that is attached loses its key now, and its id with the last attachment. */
static int control_remove(struct task *task, int32_t id)
{
	struct ipc_object *object;
	TRY(ipc_table_get_owned(table_of(task), task->cred, id, &object));
	object->mode |= LX_SHM_DEST;
	ipc_object_make_private(object);
	remove_if_abandoned(segment_of(object));
	return 0;
}

static int control_lock(struct task *task, int32_t id, bool locks)
{
	struct ipc_object *object;
	TRY(ipc_table_get(table_of(task), task->cred, id, 0, &object));
	if (!cred_capable_in(task->cred, object->table->owner, LX_CAP_IPC_LOCK)) {
		const user_id user = task->cred->user.effective;
		const uint64_t limit = task_limit(task, LX_RLIMIT_MEMLOCK);
		if ((user != object->user && user != object->creator_user) || (locks && limit == 0))
			return -EPERM;
		if (locks && mapped_length(segment_of(object)) > limit)
			return -ENOMEM;
	}
	object->mode = locks ? object->mode | LX_SHM_LOCKED : object->mode & ~LX_SHM_LOCKED;
	return 0;
}

static int control_limits(struct task *task, guest_addr buffer)
{
	const struct ipc_limits *limits = &task_ipc_namespace(task)->limits;
	const struct lx_shminfo info = {
	        .shmmax = limits->shmmax,
	        .shmmin = 1,
	        .shmmni = limits->shmmni,
	        .shmseg = limits->shmmni,
	        .shmall = limits->shmall,
	};
	TRY(copy_out(task, buffer, &info, sizeof info));
	return ipc_table_highest_index(table_of(task));
}

static int control_usage(struct task *task, guest_addr buffer)
{
	struct ipc_table *table = table_of(task);
	struct lx_shm_info info = {.segment_count = (int32_t)table->count, .pages = table->total_size};
	IPC_FOR_EACH(object, table)
	info.resident_pages += resident_bytes(segment_of(object)) / LX_PAGE_SIZE;
	TRY(copy_out(task, buffer, &info, sizeof info));
	return ipc_table_highest_index(table);
}

int shared_segment_control(struct task *task, int32_t id, int32_t command, guest_addr buffer)
{
	if (id < 0)
		return -EINVAL;
	switch (command) {
	case LX_IPC_STAT:
		return control_stat(task, id, STAT_BY_ID, buffer);
	case LX_SHM_STAT:
		return control_stat(task, id, STAT_BY_INDEX, buffer);
	case LX_SHM_STAT_ANY:
		return control_stat(task, id, STAT_ANY_BY_INDEX, buffer);
	case LX_IPC_INFO:
		return control_limits(task, buffer);
	case LX_SHM_INFO:
		return control_usage(task, buffer);
	case LX_IPC_SET:
		return ipc_table_set_permissions(table_of(task), task, id, buffer);
	case LX_IPC_RMID:
		return control_remove(task, id);
	case LX_SHM_LOCK:
	case LX_SHM_UNLOCK:
		return control_lock(task, id, command == LX_SHM_LOCK);
	default:
		return -EINVAL;
	}
}

void shared_segments_print(struct task *reader, struct text *text)
{
	text_printf(
	        text,
	        "       key      shmid perms                  size  cpid  lpid nattch   uid   gid  cuid  cgid"
	        "      atime      dtime      ctime                   rss                  swap\n");
	IPC_FOR_EACH(object, table_of(reader))
	{
		const struct lx_shmid_ds status = segment_status(segment_of(object), reader);
		const struct lx_ipc_permissions *owners = &status.permissions;
		text_printf(text, "%10d %10d  %4o %21" PRIu64 " %5d %5d  %5" PRIu64 " %5u %5u %5u %5u",
		            object->key, object->id, object->mode, status.size_bytes, status.creator,
		            status.last_user, status.attach_count, owners->user, owners->group,
		            owners->creator_user, owners->creator_group);
		text_printf(text, " %10" PRId64 " %10" PRId64 " %10" PRId64 " %21" PRIu64 " %21d\n",
		            status.attach_time, status.detach_time, status.change_time,
		            resident_bytes(segment_of(object)), 0);
	}
}
