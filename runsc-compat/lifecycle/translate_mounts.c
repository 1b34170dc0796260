#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/containers.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/lifecycle/translate.h"

#define MQUEUE_MAGIC 0x19800202
#define DEVICE_FOLDER_MODE 0755
/* The root, and a /dev if the spec has none. */
#define ADDED_MOUNTS 2

/* A bind of one of the host's kernel filesystems gets the sandbox's own. */
static const struct {
	const char *source;
	enum mount_kind kind;
} kernel_filesystems[] = {
        {"/proc", MOUNT_PROC}, {"/sys", MOUNT_SYS},        {"/sys/fs/cgroup", MOUNT_CGROUP},
        {"/dev", MOUNT_DEV},   {"/dev/pts", MOUNT_DEVPTS}, {"/dev/mqueue", MOUNT_MQUEUE},
};

static int source_resolve(const struct translation *translation, const char *source, const char **out,
                          struct stat *status)
{
	struct string_pool *pool = &translation->document->strings;
	if (source[0] != '/')
		source = string_pool_printf(pool, "%s/%s", translation->bundle, source);
	TRY(path_resolve_on_host(pool, source, out));
	return stat(*out, status) < 0 ? -errno : 0;
}

static int root_add(const struct translation *translation, struct container_description *container)
{
	const struct spec *spec = translation->spec;
	/* Mount points are made in the layer, so a read-only root is read-only in the Gofer too. */
	const bool has_layer = spec->root_is_read_only || translation->runtime->overlay != OVERLAY_NONE;
	struct mount_description root = {.kind = has_layer ? MOUNT_OVERLAY : MOUNT_SHARED,
	                                 .destination = "/",
	                                 .read_only = spec->root_is_read_only};
	struct stat status = {0};
	const int error = source_resolve(translation, spec->root_path, &root.host_path, &status);
	if (error < 0 || !S_ISDIR(status.st_mode))
		return REFUSE("invalid rootfs: root.path \"%s\": %s", spec->root_path,
		              error_text(error < 0 ? error : -ENOTDIR));
	container->mounts[container->mount_count++] = root;
	return 0;
}

static int socket_add(const struct translation *translation, const struct mount_description *mount,
                      struct network_settings *network)
{
	if (!translation->runtime->shares_sockets)
		return REFUSE("mounts: %s is a socket, which leads out of the sandbox; to share it, give the "
		              "runtime "
		              "--host-uds=open",
		              mount->host_path);
	if (translation->joins_sandbox || !network_has_gofer(network) ||
	    network->socket_count == NETWORK_MAX_SOCKETS)
		return REFUSE(
		        "mounts: the socket %s cannot be shared: only a sandbox's first container can have "
		        "any, with a network, and at most %d",
		        mount->host_path, NETWORK_MAX_SOCKETS);
	network->sockets[network->socket_count++] =
	        (struct network_socket){mount->destination, mount->host_path};
	return 0;
}

static int special_file_add(const struct translation *translation, const struct mount_description *mount,
                            const struct stat *status, struct description *description)
{
	struct container_description *container = &description->container;
	const bool is_device = S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode);
	if (S_ISSOCK(status->st_mode))
		return socket_add(translation, mount, &description->network);
	if (is_device && path_is_within(mount->destination, "/dev") &&
	    container->device_count < CONTAINER_MAX_DEVICES)
		container->devices[container->device_count++] =
		        (struct device_description){mount->destination,
		                                    status->st_mode,
		                                    major(status->st_rdev),
		                                    minor(status->st_rdev),
		                                    0,
		                                    0};
	else if (strcmp(mount->host_path, "/dev/null") == 0)
		container->masked_paths.strings[container->masked_paths.count++] = mount->destination;
	else
		return REFUSE("mounts: %s is a %s of the host's, which a sandbox cannot open",
		              mount->host_path, is_device ? "device" : "FIFO");
	return 0;
}

static int kernel_filesystem_replace(struct mount_description *mount)
{
	struct statfs filesystem = {0};
	statfs(mount->host_path, &filesystem);
	for (size_t i = 0; i < ARRAY_SIZE(kernel_filesystems); i++) {
		const enum mount_kind kind = kernel_filesystems[i].kind;
		if (strcmp(mount->host_path, kernel_filesystems[i].source) != 0 &&
		    !(kind == MOUNT_MQUEUE && filesystem.f_type == MQUEUE_MAGIC))
			continue;
		report(LEVEL_INFO, "mounts: %s shows the sandbox's own %s", mount->destination,
		       mount->host_path);
		/* Anywhere but at /dev, it is left empty. */
		mount->kind =
		        kind == MOUNT_DEV && strcmp(mount->destination, "/dev") != 0 ? MOUNT_TMPFS : kind;
		mount->mode = DEVICE_FOLDER_MODE;
		return 0;
	}
	if (filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC ||
	    filesystem.f_type == CGROUP_SUPER_MAGIC || filesystem.f_type == CGROUP2_SUPER_MAGIC)
		return REFUSE("mounts: %s belongs to the host's kernel, and cannot be shared with a sandbox",
		              mount->host_path);
	return 0;
}

static int mount_add(const struct translation *translation, struct mount_description mount,
                     struct description *description)
{
	struct container_description *container = &description->container;
	if (mount.kind == MOUNT_SHARED) {
		const char *source = mount.host_path;
		struct stat status = {0};
		const int error = source_resolve(translation, source, &mount.host_path, &status);
		if (error < 0)
			return REFUSE("error mounting \"%s\" at \"%s\": %s", source, mount.destination,
			              error_text(error));
		if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
			return special_file_add(translation, &mount, &status, description);
		TRY(kernel_filesystem_replace(&mount));
	}
	if (mount.kind == MOUNT_SHARED && !mount.read_only && translation->runtime->overlay == OVERLAY_ALL)
		mount.kind = MOUNT_OVERLAY;
	if (container->mount_count == DESCRIPTION_MAX_MOUNTS)
		return REFUSE("mounts: a container has at most %d", DESCRIPTION_MAX_MOUNTS - ADDED_MOUNTS);
	container->mounts[container->mount_count++] = mount;
	return 0;
}

/* With room for what the mounts may add. */
static int arrays_make(const struct translation *translation, struct container_description *container)
{
	const struct spec *spec = translation->spec;
	struct document *document = translation->document;
	const size_t room = spec->mounts.count + ADDED_MOUNTS;
	struct string_list *masks = &container->masked_paths;
	container->mounts = document_array(document, room, sizeof *container->mounts);
	container->devices = document_array(document, spec->devices.count + room, sizeof *container->devices);
	masks->strings = document_array(document, spec->masked_paths.count + room, sizeof *masks->strings);
	if (!container->mounts || !container->devices || !masks->strings)
		return REFUSE("out of memory");

	for (; container->device_count < spec->devices.count; container->device_count++)
		container->devices[container->device_count] = spec->devices.items[container->device_count];
	for (; masks->count < spec->masked_paths.count; masks->count++)
		masks->strings[masks->count] = spec->masked_paths.strings[masks->count];
	return 0;
}

int translate_mounts(const struct translation *translation, struct description *description)
{
	const struct mount_list *mounts = &translation->spec->mounts;
	TRY(arrays_make(translation, &description->container));
	TRY(root_add(translation, &description->container));

	bool has_devices = false;
	for (uint32_t i = 0; i < mounts->count; i++)
		has_devices |= strcmp(mounts->items[i].destination, "/dev") == 0;
	const struct mount_description devices = {
	        .kind = MOUNT_DEV, .destination = "/dev", .mode = DEVICE_FOLDER_MODE};
	if (!has_devices)
		TRY(mount_add(translation, devices, description));
	for (uint32_t i = 0; i < mounts->count; i++)
		TRY(mount_add(translation, mounts->items[i], description));
	return 0;
}
