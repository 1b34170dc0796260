/* Asking about the mounts of the caller's namespace, by their unique ids. */
#include "base/math.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/mount_tree.h"
#include "syscall-table/handlers.h"

#define STATMOUNT_PARTS                                                                                      \
	(LX_STATMOUNT_SB_BASIC | LX_STATMOUNT_MNT_BASIC | LX_STATMOUNT_MNT_ROOT | LX_STATMOUNT_MNT_POINT |   \
	 LX_STATMOUNT_FS_TYPE | LX_STATMOUNT_MNT_OPTS)

static int request_copy_in(struct task *task, struct lx_mount_request *request, guest_addr address)
{
	uint32_t size;
	TRY(copy_in(task, &size, address, sizeof size));
	if (size < LX_MOUNT_REQUEST_MIN_BYTES)
		return -EINVAL;
	TRY(copy_in_extensible(task, request, sizeof *request, address, size));
	if (request->spare || request->mount_id <= LX_MNT_UNIQUE_ID_OFFSET)
		return -EINVAL;
	return request->namespace_id ? -ENOENT : 0;
}

/* The root of the mount with that id, borrowed. Only an administrator may ask about one outside its root. */
static int mount_find(const struct task *task, uint64_t id, struct path *out)
{
	struct mount_namespace *namespace = task->namespaces->mount;
	struct mount *mount = mount_after_id(namespace, id - LX_MNT_UNIQUE_ID_OFFSET - 1);
	if (!mount || mount_unique_id(mount) != id)
		return -ENOENT;
	const struct path root = mount_root_path(mount);
	if (!path_is_below(&root, &task->fs->root) &&
	    !cred_capable_in(task->cred, namespace->namespace.owner, LX_CAP_SYS_ADMIN))
		return -EPERM;
	*out = root;
	return 0;
}

static uint64_t attributes_of_flags(uint32_t flags)
{
	return (flags & MOUNT_RESTRICTIONS) | (flags & LX_MS_NOATIME ? LX_MOUNT_ATTR_NOATIME : 0) |
	       (flags & (LX_MS_NOATIME | LX_MS_RELATIME) ? 0 : LX_MOUNT_ATTR_STRICTATIME) |
	       (flags & LX_MS_NODIRATIME ? LX_MOUNT_ATTR_NODIRATIME : 0) |
	       (flags & LX_MS_NOSYMFOLLOW ? LX_MOUNT_ATTR_NOSYMFOLLOW : 0);
}

static struct lx_statmount status_of(const struct mount *mount)
{
	const struct filesystem *filesystem = mount->filesystem;
	const struct mount *parent = mount->parent ? mount->parent : mount;
	const uint32_t propagation = (mount->peers ? LX_MS_SHARED : 0) | (mount->master ? LX_MS_SLAVE : 0) |
	                             (mount->unbindable ? LX_MS_UNBINDABLE : 0);
	return (struct lx_statmount){
	        .device_major = LX_DEVICE_MAJOR(filesystem->device),
	        .device_minor = LX_DEVICE_MINOR(filesystem->device),
	        .magic = filesystem->operations->magic,
	        .filesystem_flags = filesystem->read_only ? LX_MS_RDONLY : 0,
	        .id = mount_unique_id(mount),
	        .parent_id = mount_unique_id(parent),
	        .short_id = mount->id,
	        .short_parent_id = parent->id,
	        .attributes = attributes_of_flags(mount->flags),
	        .propagation = propagation ? propagation : LX_MS_PRIVATE,
	        .peer_group = mount->peers ? mount->peers->id : 0,
	        .master = mount->master ? mount->master->id : 0,
	};
}

/* Ends the string before, and returns the offset of the next. Offset 0 is always "". */
static uint32_t string_begin(struct text *strings)
{
	text_append(strings, (struct bytes){(const uint8_t *)"", 1});
	return strings->length;
}

static void status_add_strings(const struct task *task, const struct path *root, struct lx_statmount *status,
                               struct text *strings)
{
	struct filesystem *filesystem = root->mount->filesystem;
	if (status->mask & LX_STATMOUNT_FS_TYPE) {
		status->filesystem_type = string_begin(strings);
		text_append(strings, bytes_of_string(filesystem->operations->name));
	}
	if (status->mask & LX_STATMOUNT_MNT_ROOT) {
		status->root = string_begin(strings);
		mount_print_root(strings, root->mount);
	}
	if (status->mask & LX_STATMOUNT_MNT_POINT) {
		status->mountpoint = string_begin(strings);
		path_print_name(strings, root, &task->fs->root);
	}
	if ((status->mask & LX_STATMOUNT_MNT_OPTS) && filesystem->operations->show_options) {
		const uint32_t comma = string_begin(strings);
		filesystem->operations->show_options(filesystem, strings);
		status->options = MIN(comma + 1, strings->length);
	}
	if (strings->length)
		string_begin(strings);
}

long sys_statmount(struct task *task, guest_addr request_addr, guest_addr buffer, uint64_t capacity,
                   uint32_t flags)
{
	if (flags)
		return -EINVAL;
	struct lx_mount_request request;
	TRY(request_copy_in(task, &request, request_addr));
	struct path root;
	TRY(mount_find(task, request.mount_id, &root));

	struct lx_statmount status = status_of(root.mount);
	status.mask = request.parameter & STATMOUNT_PARTS;
	if (!path_is_below(&root, &task->fs->root))
		status.mask &= ~LX_STATMOUNT_MNT_POINT;
	OWNED(text) strings = {0};
	status_add_strings(task, &root, &status, &strings);
	TRY(text_status(&strings));
	if (strings.length && sizeof status + strings.length > capacity)
		return -EOVERFLOW;

	const size_t fixed_size = MIN(sizeof status, capacity);
	status.size = fixed_size + strings.length;
	TRY(copy_out(task, GUEST_OFFSET(buffer, sizeof status), text_string(&strings), strings.length));
	return copy_out(task, buffer, &status, fixed_size);
}

/* `previous` is a unique id, or 0 to start. */
static struct mount *mount_listed_after(struct mount_namespace *namespace, uint64_t previous, bool reversed)
{
	if (reversed)
		return mount_before_id(namespace, previous ? previous - LX_MNT_UNIQUE_ID_OFFSET : UINT64_MAX);
	return mount_after_id(namespace, previous ? previous - LX_MNT_UNIQUE_ID_OFFSET : 0);
}

long sys_listmount(struct task *task, guest_addr request_addr, guest_addr ids_addr, uint64_t capacity,
                   uint32_t flags)
{
	if (flags & ~LX_LISTMOUNT_REVERSE)
		return -EINVAL;
	if (capacity > LX_LISTMOUNT_MAX_COUNT)
		return -EOVERFLOW;
	struct lx_mount_request request;
	TRY(request_copy_in(task, &request, request_addr));
	if (request.parameter && request.parameter <= LX_MNT_UNIQUE_ID_OFFSET)
		return -EINVAL;

	struct path top = task->fs->root;
	if (request.mount_id != LX_LSMT_ROOT)
		TRY(mount_find(task, request.mount_id, &top));

	mount_mark_visible(task->namespaces->mount, &top);
	uint64_t count = 0, id = request.parameter;
	while (count < capacity) {
		struct mount *mount =
		        mount_listed_after(task->namespaces->mount, id, flags & LX_LISTMOUNT_REVERSE);
		if (!mount)
			break;
		id = mount_unique_id(mount);
		if (id != request.mount_id && mount->is_listed)
			TRY(copy_out(task, GUEST_OFFSET(ids_addr, count++ * sizeof id), &id, sizeof id));
	}
	return count;
}
