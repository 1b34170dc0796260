#include "gofer/fs/node.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/containers.h"
#include "gofer/fs/guard.h"
#include "gofer/fs/record.h"
#include "gofer/fs/watch.h"

/* In a bind mount the host checks each ".." by climbing to the top, so a climb costs the depth squared. */
#define MAX_DEPTH 4096
/* As many "../" as fit in a path. */
#define MAX_DEPTH_IN_ONE_CALL 1024

/* What the oldest headers that we build with lack. */
#define CONFIGFS_MAGIC 0x62656570
#define FUSE_CONTROL_MAGIC 0x65735543

struct fd_name fd_name_of(int fd)
{
	struct fd_name name;
	snprintf(name.text, sizeof name.text, "%d", fd);
	return name;
}

static struct gofer_time time_of(struct statx_timestamp time)
{
	return (struct gofer_time){time.tv_sec, time.tv_nsec};
}

/* A user namespace hides who owns the files of others. Root is the likeliest. */
static uint32_t host_id(const struct server *server, uint32_t seen, uint32_t own)
{
	if (!server->in_user_namespace)
		return seen;
	return seen == 0 ? own : 0;
}

int attributes_read(const struct server *server, int fd, const char *name, struct gofer_attributes *out)
{
	struct statx status;
	TRY(host_call(SYS_statx, fd, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
	              STATX_BASIC_STATS | STATX_BTIME, &status));
	*out = (struct gofer_attributes){
	        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
	        .inode = status.stx_ino,
	        .size_bytes = status.stx_size,
	        .blocks = status.stx_blocks,
	        .mode = status.stx_mode,
	        .link_count = status.stx_nlink,
	        .user = host_id(server, status.stx_uid, server->user),
	        .group = host_id(server, status.stx_gid, server->group),
	        .access_time = time_of(status.stx_atime),
	        .modify_time = time_of(status.stx_mtime),
	        .change_time = time_of(status.stx_ctime),
	        .birth_time =
	                status.stx_mask & STATX_BTIME ? time_of(status.stx_btime) : (struct gofer_time){0},
	};
	return 0;
}

bool mode_is_visible(enum gofer_access access, uint32_t mode)
{
	return access != GOFER_PUBLIC || mode & (S_ISDIR(mode) ? S_IXOTH : S_IROTH);
}

static bool node_is(const struct node *node, const struct gofer_attributes *attributes)
{
	return node->device == attributes->device && node->inode == attributes->inode;
}

bool file_is_protected(const struct server *server, const struct gofer_attributes *attributes)
{
	for (uint32_t i = 0; server->has_protected_root && i < server->root_count; i++)
		if (server->nodes[i].access == GOFER_PROTECTED && node_is(&server->nodes[i], attributes))
			return true;
	return false;
}

bool folder_is_pinned(const struct server *server, const struct gofer_attributes *attributes)
{
	for (uint32_t i = 0; i < server->pinned_count; i++)
		if (server->pinned_folders[i].device == attributes->device &&
		    server->pinned_folders[i].inode == attributes->inode)
			return true;
	return false;
}

int filesystem_is_among(int fd, const uint32_t *types, size_t count)
{
	struct statfs filesystem;
	TRY(host_call(SYS_fstatfs, fd, &filesystem));
	for (size_t i = 0; i < count; i++)
		if ((uint32_t)filesystem.f_type == types[i])
			return true;
	return false;
}

bool file_controls_kernel(int fd)
{
	static const uint32_t types[] = {
	        PROC_SUPER_MAGIC,   SYSFS_MAGIC,          CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC,
	        DEBUGFS_MAGIC,      TRACEFS_MAGIC,        SECURITYFS_MAGIC,   SELINUX_MAGIC,
	        SMACK_MAGIC,        AAFS_MAGIC,           BPF_FS_MAGIC,       BINFMTFS_MAGIC,
	        EFIVARFS_MAGIC,     PSTOREFS_MAGIC,       NSFS_MAGIC,         CONFIGFS_MAGIC,
	        FUSE_CONTROL_MAGIC, RDTGROUP_SUPER_MAGIC,
	};
	return filesystem_is_among(fd, types, ARRAY_SIZE(types)) != 0;
}

/* Returns 0 on failure. */
static uint64_t mount_id_read(int fd, const char *name)
{
	struct statx status;
	const int error = host_call(SYS_statx, fd, name, AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
	                            STATX_MNT_ID, &status);
	return error == 0 && status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : 0;
}

/*
 * The host refuses a ".." that leads to a directory which is not below the top of its mount. So where the
 * root is that top, one step that ends on the root's mount proves the whole way.
 */
static bool directory_is_on_root_mount(struct server *server, const struct node *directory)
{
	if (!server->roots_detached)
		return false;
	uint64_t *root_mount = &server->root_mounts[directory->root];
	if (!*root_mount)
		*root_mount = mount_id_read(server->nodes[directory->root].fd, "");
	return *root_mount && mount_id_read(directory->fd, "..") == *root_mount;
}

static void ascent_write(char path[MAX_DEPTH_IN_ONE_CALL * 3 + 1], uint32_t levels)
{
	*path = '\0';
	for (uint32_t i = 0; i < levels; i++)
		path = stpcpy(path, "../");
}

/* The whole climb, in as few calls as it fits in. */
static bool directory_is_at_known_depth(const struct server *server, const struct node *directory)
{
	char path[MAX_DEPTH_IN_ONE_CALL * 3 + 1];
	OWNED(host_fd) landing = {-1};
	int from = directory->fd;
	uint32_t left = directory->depth;
	for (; left > MAX_DEPTH_IN_ONE_CALL; left -= MAX_DEPTH_IN_ONE_CALL) {
		ascent_write(path, MAX_DEPTH_IN_ONE_CALL);
		from = host_call(SYS_openat, from, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (from < 0)
			return false;
		host_fd_cleanup(&landing);
		landing.number = from;
	}

	ascent_write(path, left);
	struct gofer_attributes top;
	return attributes_read(server, from, path, &top) == 0 &&
	       node_is(&server->nodes[directory->root], &top);
}

/* Climbs until it meets the root. */
static int directory_measure_depth(const struct server *server, struct node *directory)
{
	struct node below = *directory;
	OWNED(host_fd) current = {-1};
	for (uint32_t depth = 1; depth <= MAX_DEPTH; depth++) {
		const int parent = host_call(SYS_openat, below.fd, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (parent < 0)
			return parent == -ENOENT ? -ESTALE : parent;
		host_fd_cleanup(&current);
		current.number = parent;

		struct gofer_attributes attributes;
		TRY(attributes_read(server, parent, "", &attributes));
		if (node_is(&server->nodes[directory->root], &attributes)) {
			directory->depth = depth;
			return 0;
		}
		if (node_is(&below, &attributes))
			return -ESTALE;
		below = (struct node){.fd = parent, .device = attributes.device, .inode = attributes.inode};
	}
	return -ENAMETOOLONG;
}

int node_find(struct server *server, uint32_t handle, struct node **out)
{
	if (handle >= server->handle_count || !server->nodes[handle].in_use)
		return -EBADF;
	struct node *node = &server->nodes[handle];
	if (handle >= server->root_count && S_ISDIR(node->type) &&
	    !directory_is_on_root_mount(server, node) && !directory_is_at_known_depth(server, node))
		TRY(directory_measure_depth(server, node));
	*out = node;
	return 0;
}

int handle_check_assignable(const struct server *server, uint32_t handle)
{
	return handle >= server->root_count && handle < server->handle_count ? 0 : -EBADF;
}

int node_release(struct server *server, uint32_t handle)
{
	TRY(handle_check_assignable(server, handle));
	struct node *node = &server->nodes[handle];
	if (!node->in_use)
		return 0;
	watch_release(server, node);
	host_close(node->fd);
	*node = (struct node){0};
	return 0;
}

/* Takes over `fd`, an O_PATH descriptor of something in `directory`. */
static int node_install(struct server *server, const struct node *directory, const char *name, int fd,
                        uint32_t handle, struct gofer_attributes *out)
{
	OWNED(host_fd) file = {fd};
	struct gofer_attributes attributes;
	TRY(attributes_read(server, fd, "", &attributes));
	if (!mode_is_visible(directory->access, attributes.mode))
		return -ENOENT;

	struct node node = {
	        .in_use = true,
	        .opaque = attributes.device != directory->device && file_controls_kernel(fd),
	        .access = directory->access,
	        .type = attributes.mode & S_IFMT,
	        .root = directory->root,
	        .depth = directory->depth + 1,
	        .device = attributes.device,
	        .inode = attributes.inode,
	        .place = name ? guard_place(server, directory, name) : (struct place){0},
	};
	guard_identify(server, &attributes, &node.place);
	if (node.place.traits & PLACE_HIDDEN) {
		record_denial(server, "read", directory, name, verdict_reason(VERDICT_HIDDEN));
		return -ENOENT;
	}
	if (node.access == GOFER_WRITABLE && (node.opaque || file_is_protected(server, &attributes)))
		node.access = GOFER_READ_ONLY;

	TRY(node_release(server, handle));
	node.fd = host_fd_take(&file);
	server->nodes[handle] = node;
	*out = attributes;
	return 0;
}

int node_check_depth(const struct node *directory)
{
	return directory->depth < MAX_DEPTH ? 0 : -ENAMETOOLONG;
}

int node_check_new_folder(struct server *server, const struct node *directory)
{
	return directory->depth < MAX_DEPTH_IN_ONE_CALL || directory_is_on_root_mount(server, directory)
	               ? 0
	               : -ENAMETOOLONG;
}

int node_open_child(struct server *server, const struct node *directory, const char *name, uint32_t handle,
                    struct gofer_attributes *out)
{
	TRY(node_check_depth(directory));
	const int fd = TRY(host_call(SYS_openat, directory->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	return node_install(server, directory, name, fd, handle, out);
}

int node_adopt(struct server *server, const struct node *directory, const char *name, int fd, uint32_t handle,
               struct gofer_attributes *out)
{
	const int path_fd = TRY(host_call(SYS_openat, AT_FDCWD, fd_name_of(fd).text, O_PATH | O_CLOEXEC));
	return node_install(server, directory, name, path_fd, handle, out);
}

int node_check_shows(const struct server *server, const struct node *node, uint32_t others_bits)
{
	if (node->opaque)
		return -EACCES;
	if (node->access != GOFER_PUBLIC || !others_bits)
		return 0;
	struct gofer_attributes attributes;
	TRY(attributes_read(server, node->fd, "", &attributes));
	return (attributes.mode & others_bits) == others_bits ? 0 : -EACCES;
}

/* The host keeps a file's privileges across a write by mapping, and across any write by root. */
static int node_shed_privileges(const struct server *server, const struct node *node)
{
	const struct fd_name name = fd_name_of(node->fd);
	/* EOVERFLOW stands for capabilities that hold in a user namespace which the Gofer cannot see. */
	const long capabilities = host_call(SYS_getxattr, name.text, "security.capability", NULL, 0);
	if (capabilities >= 0 || capabilities == -EOVERFLOW)
		return -EPERM;

	struct gofer_attributes attributes;
	TRY(attributes_read(server, node->fd, "", &attributes));
	if (!(attributes.mode & (S_ISUID | S_ISGID)))
		return 0;
	return host_call(SYS_fchmodat, AT_FDCWD, name.text, attributes.mode & (S_ISVTX | ACCESSPERMS));
}

int node_open(const struct server *server, const struct node *node, uint32_t flags)
{
	if (!flags)
		return -EINVAL;
	if (!S_ISREG(node->type))
		return S_ISDIR(node->type) ? -EISDIR : -EACCES;
	TRY(node_check_shows(server, node, S_IROTH));
	const bool writes = flags & GOFER_OPEN_WRITE;
	if (writes && node->access != GOFER_WRITABLE)
		return -EROFS;

	const int mode = !writes ? O_RDONLY : flags & GOFER_OPEN_READ ? O_RDWR : O_WRONLY;
	/* O_NONBLOCK, so that a host program's lease cannot stall the Gofer. */
	const int opened = TRY(
	        host_call(SYS_openat, AT_FDCWD, fd_name_of(node->fd).text, mode | O_NONBLOCK | O_CLOEXEC));
	OWNED(host_fd) file = {opened};
	if (writes && !server->has_true_owners)
		TRY(node_shed_privileges(server, node));
	return host_fd_take(&file);
}
