#include "launcher/run/layout.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/memory.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"

#define MODE_PUBLIC 0755
#define MODE_PRIVATE 0700
#define MODE_SCRATCH 01777

static const char *const system_folders[] = {"/usr",   "/bin",    "/sbin", "/lib", "/lib32",
                                             "/lib64", "/libx32", "/etc",  "/opt"};

/* The host's own are never shared unasked. */
static const char *const kernel_folders[] = {"/proc", "/sys", "/dev"};

static const struct mount_description private_mounts[] = {
        {MOUNT_PROC, .destination = "/proc"},
        {MOUNT_SYS, .destination = "/sys", .read_only = true},
        {MOUNT_DEV, .destination = "/dev", .mode = MODE_PUBLIC},
        {MOUNT_DEVPTS, .destination = "/dev/pts"},
        {MOUNT_MQUEUE, .destination = "/dev/mqueue"},
        {MOUNT_TMPFS, .destination = "/dev/shm", .mode = MODE_SCRATCH},
        {MOUNT_TMPFS, .destination = "/tmp", .mode = MODE_SCRATCH},
        {MOUNT_TMPFS, .destination = "/var/tmp", .mode = MODE_SCRATCH},
};

struct layout {
	struct string_pool *pool;
	const struct layout_request *request;
	struct description *description;
	const char *current_folder; /* NULL if it was removed */
};

static bool is_system_folder(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_folders); i++)
		if (strcmp(path, system_folders[i]) == 0)
			return true;
	return false;
}

static bool is_in_kernel_folder(const char *path)
{
	if (path_is_within(path, "/dev/shm"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(kernel_folders); i++)
		if (path_is_within(path, kernel_folders[i]))
			return true;
	return false;
}

const char *layout_choose_home(struct string_pool *pool, const char *wanted, struct account user)
{
	if (wanted && wanted[0] == '/') {
		const char *home = path_normalise(pool, "/", wanted);
		/* System accounts have homes such as /bin and /usr/sbin. */
		const bool hides_system =
		        strcmp(home, "/") == 0 || is_system_folder(home) ||
		        (path_is_within(home, "/usr") && is_system_folder(home + strlen("/usr")));
		if (!hides_system && !is_in_kernel_folder(home))
			return home;
	}
	return string_pool_printf(pool, "/home/%u", user.user_id);
}

static struct mount_description *mount_find(const struct layout *layout, const char *destination)
{
	for (uint32_t i = 0; i < layout->description->container.mount_count; i++)
		if (strcmp(layout->description->container.mounts[i].destination, destination) == 0)
			return &layout->description->container.mounts[i];
	return NULL;
}

/* Replaces any mount at the same place, and keeps each mount before those beneath it. */
static void mount_add(struct layout *layout, struct mount_description mount)
{
	struct description *description = layout->description;
	struct mount_description *place = mount_find(layout, mount.destination);
	if (!place) {
		CHECK(description->container.mount_count < DESCRIPTION_MAX_MOUNTS);
		struct mount_description *end =
		        &description->container.mounts[description->container.mount_count++];
		place = description->container.mounts;
		while (place < end && !path_is_within(place->destination, mount.destination))
			place++;
		memmove(place + 1, place, (end - place) * sizeof *place);
	}
	*place = mount;
}

static void user_tmpfs_add(struct layout *layout, const char *destination, uint32_t mode)
{
	mount_add(layout, (struct mount_description){MOUNT_TMPFS, destination, .mode = mode,
	                                             .user_id = layout->request->user.user_id,
	                                             .group_id = layout->request->user.group_id});
}

/* A link such as /bin -> usr/bin stays a link, if it leads to something that is shared. */
static void system_folder_add(struct layout *layout, const char *folder)
{
	const char *resolved;
	if (path_resolve_on_host(layout->pool, folder, &resolved) < 0)
		return;

	if (strcmp(folder, resolved) != 0 && strcmp(folder, "/usr") != 0 && path_is_within(resolved, "/usr"))
		mount_add(layout,
		          (struct mount_description){MOUNT_SYMLINK, folder, .link_target = resolved + 1});
	else
		mount_add(layout,
		          (struct mount_description){MOUNT_OVERLAY, folder, resolved, .system = true});
}

static int host_path_check(struct layout *layout, const char *option, const char *path, const char **resolved)
{
	const int error = path_resolve_on_host(layout->pool, path, resolved);
	if (error == -ENOENT)
		return REFUSE("%s %s: no such file or folder on the host; create it or correct the path",
		              option, path);
	if (error < 0)
		return REFUSE("%s %s: %s; give a path that you can reach", option, path, error_text(error));

	struct stat status;
	if (stat(*resolved, &status) < 0)
		return REFUSE("%s %s: %s; give a path that you can reach", option, path, error_text(-errno));
	if (S_ISDIR(status.st_mode))
		return 0;
	if (strcmp(option, "--rootfs") == 0)
		return REFUSE("%s %s: not a folder; give the folder that holds it", option, path);
	if (!S_ISREG(status.st_mode))
		return REFUSE(
		        "%s %s: sockets, FIFOs and devices cannot be shared; give a folder or a regular file",
		        option, path);
	return 0;
}

static int root_add(struct layout *layout)
{
	const char *rootfs = layout->request->options->rootfs;
	if (rootfs) {
		TRY(host_path_check(layout, "--rootfs", rootfs, &rootfs));
		mount_add(layout, (struct mount_description){MOUNT_OVERLAY, "/", .host_path = rootfs});
		return 0;
	}

	mount_add(layout, (struct mount_description){MOUNT_TMPFS, "/", .mode = MODE_PUBLIC});
	for (size_t i = 0; i < ARRAY_SIZE(system_folders); i++)
		system_folder_add(layout, system_folders[i]);
	mount_add(layout, (struct mount_description){MOUNT_SYMLINK, "/var/run", .link_target = "/run"});
	return 0;
}

static void private_folders_add(struct layout *layout)
{
	user_tmpfs_add(layout, layout->request->user.home, MODE_PRIVATE);
	user_tmpfs_add(layout, "/run", MODE_PUBLIC);
	for (size_t i = 0; i < ARRAY_SIZE(private_mounts); i++)
		mount_add(layout, private_mounts[i]);
}

/* Whoever shares /var or /home means all of it, and there may be no place in it to mount on. */
static void private_folders_remove(struct layout *layout, const char *folder)
{
	struct description *description = layout->description;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < description->container.mount_count; i++) {
		const struct mount_description *mount = &description->container.mounts[i];
		if (mount_is_from_host(mount) || !path_is_within(mount->destination, folder))
			description->container.mounts[kept++] = *mount;
	}
	description->container.mount_count = kept;
}

static bool current_folder_holds(const struct layout *layout, const char *home)
{
	const char *resolved;
	return home && home[0] == '/' && path_resolve_on_host(layout->pool, home, &resolved) == 0 &&
	       path_is_within(resolved, layout->current_folder);
}

/* NULL if there is none. */
static const char *reason_not_to_share(const struct layout *layout)
{
	if (strcmp(layout->current_folder, "/") == 0)
		return "is the host's whole filesystem";
	if (current_folder_holds(layout, getenv("HOME")) ||
	    current_folder_holds(layout, layout->request->caller.home))
		return "is or holds your home folder";
	if (is_system_folder(layout->current_folder))
		return "is a system folder";
	if (is_in_kernel_folder(layout->current_folder))
		return "belongs to the host's kernel";
	return NULL;
}

static int destination_check(struct layout *layout, const struct mount_option *option,
                             const char *destination, const char **out)
{
	if (destination[0] != '/')
		return REFUSE("%s %s: the destination is not an absolute path; start it with /", option->name,
		              option->value);
	*out = path_normalise(layout->pool, "/", destination);
	if (strcmp(*out, "/") == 0)
		return REFUSE(
		        "%s %s: cannot mount over the sandbox's root; use --rootfs, or another destination",
		        option->name, option->value);
	if (strcmp(*out, "/dev") == 0 || strcmp(*out, "/dev/pts") == 0)
		return REFUSE("%s %s: the sandbox needs its own %s; choose another destination", option->name,
		              option->value, *out);
	return 0;
}

/* PATH alone appears under the name that the caller used, even if that goes through a link on the host. */
static int shared_option_add(struct layout *layout, const struct mount_option *option)
{
	const char *colon = strrchr(option->value, ':');
	const bool has_destination = colon && (colon[1] == '/' || access(option->value, F_OK) < 0);
	const int path_length = has_destination ? colon - option->value : (int)strlen(option->value);
	const char *path = string_pool_printf(layout->pool, "%.*s", path_length, option->value);
	if (!path[0])
		return REFUSE("%s %s: the host path is empty; use %s PATH[:DEST]", option->name,
		              option->value, option->name);

	struct mount_description mount = {.kind = option->flag == MOUNT_FLAG_OVERLAY ? MOUNT_OVERLAY
	                                                                             : MOUNT_SHARED,
	                                  .read_only = option->flag == MOUNT_FLAG_RO};
	TRY(host_path_check(layout, option->name, path, &mount.host_path));

	const char *base = layout->current_folder ? layout->current_folder : "/";
	const char *destination = has_destination ? colon + 1 : path_normalise(layout->pool, base, path);
	TRY(destination_check(layout, option, destination, &mount.destination));
	private_folders_remove(layout, mount.destination);
	mount_add(layout, mount);
	return 0;
}

static int tmpfs_option_add(struct layout *layout, const struct mount_option *option)
{
	const char *destination;
	TRY(destination_check(layout, option, option->value, &destination));
	user_tmpfs_add(layout, destination, MODE_SCRATCH);
	return 0;
}

/* Whether an option brought the current folder in at its own path. */
static bool current_folder_is_visible(const struct layout *layout)
{
	const struct mount_description *nearest = NULL;
	for (uint32_t i = 0; i < layout->description->container.mount_count; i++)
		if (path_is_within(layout->current_folder,
		                   layout->description->container.mounts[i].destination))
			nearest = &layout->description->container.mounts[i];
	return nearest && mount_is_from_host(nearest) && !nearest->system &&
	       strcmp(nearest->host_path, nearest->destination) == 0;
}

static const char *starting_folder(const struct layout *layout, const char *reason)
{
	const char *home = layout->request->user.home;
	if (layout->current_folder && (!reason || current_folder_is_visible(layout)))
		return layout->current_folder;

	const char *workdir = layout->request->options->workdir;
	if (workdir && workdir[0] == '/')
		return home;
	if (layout->current_folder)
		log_line("the current folder, %s, is not shared because it %s; starting in an empty %s "
		         "(change to a project's folder, or share one with --rw)",
		         layout->current_folder, reason, home);
	else
		log_line("the current folder cannot be reached; starting in an empty %s", home);
	return home;
}

int layout_build(struct string_pool *pool, const struct layout_request *request,
                 struct description *description)
{
	description->container.mounts =
	        memory_array(DESCRIPTION_MAX_MOUNTS, sizeof *description->container.mounts);
	if (!description->container.mounts)
		return REFUSE("out of memory");

	struct layout layout = {.pool = pool, .request = request, .description = description};
	TRY(root_add(&layout));
	private_folders_add(&layout);

	const char *reason = NULL;
	if (path_resolve_on_host(pool, ".", &layout.current_folder) == 0) {
		reason = reason_not_to_share(&layout);
		if (!reason)
			mount_add(&layout, (struct mount_description){MOUNT_SHARED, layout.current_folder,
			                                              .host_path = layout.current_folder});
	}

	const struct run_options *options = request->options;
	for (uint32_t i = 0; i < options->mount_count; i++)
		if (options->mounts[i].flag != MOUNT_FLAG_TMPFS)
			TRY(shared_option_add(&layout, &options->mounts[i]));
	for (uint32_t i = 0; i < options->mount_count; i++)
		if (options->mounts[i].flag == MOUNT_FLAG_TMPFS)
			TRY(tmpfs_option_add(&layout, &options->mounts[i]));

	const char *start = starting_folder(&layout, reason);
	description->process.working_folder =
	        options->workdir ? path_normalise(pool, start, options->workdir) : start;
	return 0;
}
