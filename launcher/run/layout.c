#include "launcher/run/layout.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/memory.h"
#include "launcher/mounts.h"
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
        {MOUNT_CGROUP, .destination = "/sys/fs/cgroup", .read_only = true},
        {MOUNT_DEV, .destination = "/dev", .mode = MODE_PUBLIC},
        {MOUNT_DEVPTS, .destination = "/dev/pts"},
        {MOUNT_MQUEUE, .destination = "/dev/mqueue"},
        {MOUNT_TMPFS, .destination = "/dev/shm", .mode = MODE_SCRATCH},
        {MOUNT_TMPFS, .destination = "/tmp", .mode = MODE_SCRATCH},
        {MOUNT_TMPFS, .destination = "/var/tmp", .mode = MODE_SCRATCH},
};

struct layout {
	struct account user;
	struct draft *draft;
};

/* The value of --ro, --rw or --overlay. */
struct shared_path {
	const char *path;
	const char *destination; /* as given, or else the path made absolute */
};

_Static_assert(RUN_MAX_MOUNT_OPTIONS < WORKSPACE_MAX_FOLDERS,
               "any mount may be writable, and the current folder too");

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

static int user_tmpfs_add(const struct layout *layout, const char *destination, uint32_t mode)
{
	return draft_mount_add(layout->draft,
	                       (struct mount_description){MOUNT_TMPFS, destination, .mode = mode,
	                                                  .user_id = layout->user.user_id,
	                                                  .group_id = layout->user.group_id});
}

/* A link such as /bin -> usr/bin stays a link, if it leads to something that is shared. */
static int system_folder_add(struct draft *draft, const char *folder)
{
	const char *resolved;
	if (path_resolve_on_host(draft->pool, folder, &resolved) < 0)
		return 0;

	if (strcmp(folder, resolved) != 0 && strcmp(folder, "/usr") != 0 && path_is_within(resolved, "/usr"))
		return draft_mount_add(draft, (struct mount_description){MOUNT_SYMLINK, folder,
		                                                         .link_target = resolved + 1});
	return draft_mount_add(draft,
	                       (struct mount_description){MOUNT_OVERLAY, folder, resolved, .system = true});
}

/* Returns the type of the file. */
static int host_path_find(const struct draft *draft, const struct option_use *use, const char *path,
                          const char **resolved)
{
	TRY(workspace_path_check(&draft->workspace, use, path));
	const int error = path_resolve_on_host(draft->pool, path, resolved);
	if (error == -ENOENT)
		return OPTION_REFUSE(use,
		                     "no such file or folder on the host; create it or correct the path");
	struct stat status;
	if (error < 0 || stat(*resolved, &status) < 0)
		return OPTION_REFUSE(use, "%s; give a path that you can reach",
		                     error_text(error < 0 ? error : -errno));
	return (int)(status.st_mode & S_IFMT);
}

int layout_find_root(const struct run_settings *settings, struct draft *draft)
{
	const struct option_use *use = settings->rootfs;
	if (use && TRY(host_path_find(draft, use, use->value, &draft->rootfs)) != S_IFDIR)
		return OPTION_REFUSE(use, "not a folder; give the folder that holds it");
	return 0;
}

static int root_add(struct draft *draft)
{
	if (draft->rootfs)
		return draft_mount_add(
		        draft, (struct mount_description){MOUNT_OVERLAY, "/", .host_path = draft->rootfs});

	TRY(draft_mount_add(draft, (struct mount_description){MOUNT_TMPFS, "/", .mode = MODE_PUBLIC}));
	for (size_t i = 0; i < ARRAY_SIZE(system_folders); i++)
		TRY(system_folder_add(draft, system_folders[i]));
	return draft_mount_add(draft,
	                       (struct mount_description){MOUNT_SYMLINK, "/var/run", .link_target = "/run"});
}

static int private_folders_add(const struct layout *layout)
{
	TRY(user_tmpfs_add(layout, layout->user.home, MODE_PRIVATE));
	TRY(user_tmpfs_add(layout, "/run", MODE_PUBLIC));
	for (size_t i = 0; i < ARRAY_SIZE(private_mounts); i++)
		TRY(draft_mount_add(layout->draft, private_mounts[i]));
	return 0;
}

/* Whoever shares /var or /home means all of it, and there may be no place in it to mount on. */
static void private_folders_remove(struct description *description, const char *folder)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < description->container.mount_count; i++) {
		const struct mount_description *mount = &description->container.mounts[i];
		if (mount_is_from_host(mount) || !path_is_within(mount->destination, folder))
			description->container.mounts[kept++] = *mount;
	}
	description->container.mount_count = kept;
}

static bool current_folder_holds(const struct draft *draft, const char *home)
{
	const char *resolved;
	return home && home[0] == '/' && path_resolve_on_host(draft->pool, home, &resolved) == 0 &&
	       path_is_within(resolved, draft->current_folder);
}

/* NULL if there is none. */
static const char *reason_not_to_share(const struct draft *draft)
{
	if (!draft->current_folder)
		return "cannot be reached";
	if (strcmp(draft->current_folder, "/") == 0)
		return "is the host's whole filesystem";
	if (current_folder_holds(draft, getenv("HOME")) ||
	    current_folder_holds(draft, account_of_caller(draft->pool).home))
		return "is or holds your home folder";
	if (is_system_folder(draft->current_folder))
		return "is a system folder";
	if (is_in_kernel_folder(draft->current_folder))
		return "belongs to the host's kernel";
	return NULL;
}

/* A path in the sandbox, where ~ is the sandbox's home. */
static const char *home_expand(const struct draft *draft, const char *path)
{
	const bool starts_at_home = path[0] == '~' && (path[1] == '/' || path[1] == '\0');
	return starts_at_home ? string_pool_printf(draft->pool, "%s%s", draft->home, path + 1) : path;
}

static int destination_check(const struct draft *draft, const struct option_use *use, const char *destination,
                             const char **out)
{
	destination = home_expand(draft, destination);
	if (destination[0] != '/')
		return OPTION_REFUSE(use, "the destination is not an absolute path; start it with /");
	*out = path_normalise(draft->pool, "/", destination);
	if (strcmp(*out, "/") == 0)
		return OPTION_REFUSE(
		        use, "cannot mount over the sandbox's root; use --rootfs, or another destination");
	if (strcmp(*out, "/dev") == 0 || strcmp(*out, "/dev/pts") == 0)
		return OPTION_REFUSE(use, "the sandbox needs its own %s; choose another destination", *out);
	return 0;
}

/* PATH alone appears under the name that the caller used, even if that goes through a link on the host. */
static struct shared_path shared_path_split(const struct draft *draft, const char *value)
{
	const char *colon = strrchr(value, ':');
	if (colon && (colon[1] == '/' || colon[1] == '~' || access(value, F_OK) < 0))
		return (struct shared_path){
		        string_pool_printf(draft->pool, "%.*s", (int)(colon - value), value), colon + 1};
	const char *base = draft->current_folder ? draft->current_folder : "/";
	return (struct shared_path){value, path_normalise(draft->pool, base, value)};
}

const char *layout_shared_host_path(const struct draft *draft, const struct option_use *use)
{
	const char *host_path = NULL;
	if (use->option->value_form && strcmp(use->option->value_form, RUN_SHARE_FORM) == 0)
		IGNORE(path_resolve_on_host(draft->pool, shared_path_split(draft, use->value).path,
		                            &host_path));
	return host_path;
}

/* Wherever it led, the link would choose what is writable, and what counts as the workspace. */
static int writable_path_check(const struct draft *draft, const struct option_use *use, const char *path)
{
	struct path_route route;
	if (workspace_route(&draft->workspace, draft->pool, path, &route) < 0 || !route.link)
		return 0;
	return OPTION_REFUSE(
	        use,
	        "%s is a symbolic link in the workspace, and leads to %s; if you mean that path, name it",
	        route.link, route.end);
}

static int shared_option_add(struct draft *draft, const struct option_use *use)
{
	const struct shared_path shared = shared_path_split(draft, use->value);
	if (!shared.path[0])
		return OPTION_REFUSE(use, "the host path is empty; use " RUN_SHARE_FORM);

	if (use->option->tag == MOUNT_FLAG_RW)
		TRY(writable_path_check(draft, use, shared.path));
	struct mount_description mount = {.kind = use->option->tag == MOUNT_FLAG_OVERLAY ? MOUNT_OVERLAY
	                                                                                 : MOUNT_SHARED,
	                                  .read_only = use->option->tag == MOUNT_FLAG_RO};
	const int type = TRY(host_path_find(draft, use, shared.path, &mount.host_path));
	if (type != S_IFDIR && type != S_IFREG)
		return OPTION_REFUSE(
		        use, "sockets, FIFOs and devices cannot be shared; give a folder or a regular file");

	TRY(destination_check(draft, use, shared.destination, &mount.destination));
	private_folders_remove(draft->description, mount.destination);
	return draft_mount_add(draft, mount);
}

static int tmpfs_option_add(const struct layout *layout, const struct option_use *use)
{
	const char *destination;
	TRY(destination_check(layout->draft, use, use->value, &destination));
	return user_tmpfs_add(layout, destination, MODE_SCRATCH);
}

/* Whether an option brought the current folder in at its own path. */
static bool current_folder_is_visible(const struct draft *draft)
{
	const struct mount_description *nearest =
	        mount_nearest(&draft->description->container, draft->current_folder);
	return nearest && mount_is_from_host(nearest) && !nearest->system &&
	       strcmp(nearest->host_path, nearest->destination) == 0;
}

static const char *starting_folder(const struct draft *draft, const char *workdir, const char *reason)
{
	if (!reason || (draft->current_folder && current_folder_is_visible(draft)))
		return draft->current_folder;

	if (workdir[0] == '/' || draft->front_end == FRONT_END_CHECK)
		return draft->home;
	if (draft->current_folder)
		log_line("the current folder, %s, is not shared because it %s; starting in an empty %s "
		         "(change to a project's folder, or share one with --rw)",
		         draft->current_folder, reason, draft->home);
	else
		log_line("the current folder %s; starting in an empty %s", reason, draft->home);
	return draft->home;
}

void layout_find_workspace(const struct run_settings *settings, struct draft *draft)
{
	IGNORE(path_resolve_on_host(draft->pool, ".", &draft->current_folder));
	struct workspace *workspace = &draft->workspace;
	workspace->count = 0;

	bool current_folder_is_writable = true;
	for (uint32_t i = 0; i < settings->mount_count; i++) {
		const struct option_use *use = settings->mounts[i];
		const struct shared_path shared = shared_path_split(draft, use->value);
		if (draft->current_folder && !use->is_from_policy &&
		    strcmp(shared.destination, draft->current_folder) == 0)
			current_folder_is_writable = false;
		if (use->option->tag == MOUNT_FLAG_RW &&
		    path_resolve_on_host(draft->pool, shared.path, &workspace->folders[workspace->count]) ==
		            0)
			workspace->count++;
	}
	workspace->writable_count = workspace->count;
	if (reason_not_to_share(draft))
		return;
	workspace->folders[workspace->count++] = draft->current_folder;
	workspace->writable_count += current_folder_is_writable;
}

int layout_build(const struct run_settings *settings, struct account user, struct draft *draft)
{
	struct description *description = draft->description;
	description->container.mounts =
	        memory_array(DESCRIPTION_MAX_MOUNTS, sizeof *description->container.mounts);
	if (!description->container.mounts)
		return REFUSE("out of memory");

	const struct layout layout = {user, draft};
	TRY(root_add(draft));
	TRY(private_folders_add(&layout));
	const char *reason = reason_not_to_share(draft);
	if (!reason)
		TRY(draft_mount_add(draft, (struct mount_description){MOUNT_SHARED, draft->current_folder,
		                                                      .host_path = draft->current_folder}));

	for (uint32_t i = 0; i < settings->mount_count; i++)
		if (settings->mounts[i]->option->tag != MOUNT_FLAG_TMPFS)
			TRY(shared_option_add(draft, settings->mounts[i]));
	for (uint32_t i = 0; i < settings->mount_count; i++)
		if (settings->mounts[i]->option->tag == MOUNT_FLAG_TMPFS)
			TRY(tmpfs_option_add(&layout, settings->mounts[i]));

	const char *workdir = settings->workdir ? home_expand(draft, settings->workdir->value) : ".";
	description->process.working_folder =
	        path_normalise(draft->pool, starting_folder(draft, workdir, reason), workdir);
	return 0;
}
