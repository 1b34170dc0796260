/*
 * sentry-mount NAME DIR [--foreground]: what `sentry mount` executes. It serves a view of a stage, and of the
 * running sandbox of that name, through libfuse. What they hold is distrusted, so the mount is inert: nothing
 * in it can be changed or executed, and no link leads out of it.
 */
#define FUSE_USE_VERSION 31

#include <fuse.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "gofer/rpc/start.h"
#include "launcher/paths.h"
#include "launcher/stage/mount/sources.h"

#define MOUNT_OPTIONS "-oro,nosuid,nodev,noexec,fsname=sentry,subtype=sentry"
#define TOP_MODE (S_IFDIR | 0555)

static struct sources sources;
static pthread_mutex_t sources_lock = PTHREAD_MUTEX_INITIALIZER;

/* One request's use of the sources. It holds their lock, unless it is refused. */
struct turn {
	int refusal;
};

static void turn_cleanup(const struct turn *turn)
{
	if (turn->refusal == 0)
		pthread_mutex_unlock(&sources_lock);
}

/*
 * The mount may lie in a folder that a sandbox shares. Serving its Gofer would show one stage to another's
 * workload, or wait for a Sentry that waits for us.
 */
static struct turn turn_take(void)
{
	char path[sizeof "/proc/2147483647/comm"];
	char name[sizeof GOFER_PROGRAM "\n"] = "";
	snprintf(path, sizeof path, "/proc/%d/comm", (int)fuse_get_context()->pid);
	OWNED(host_fd) file = {host_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)};
	IGNORE(host_call(SYS_read, file.number, name, sizeof name - 1));
	if (strcmp(name, GOFER_PROGRAM "\n") == 0)
		return (struct turn){-EACCES};
	pthread_mutex_lock(&sources_lock);
	return (struct turn){0};
}

static void *serve_start(struct fuse_conn_info *connection UNUSED, struct fuse_config *settings)
{
	settings->entry_timeout = settings->negative_timeout = settings->attr_timeout = 0;
	return NULL;
}

static int serve_status(const char *path, struct stat *out, struct fuse_file_info *file)
{
	/* Without the lock, since whoever holds it may be looking at the folder that the mount is in. */
	if (path && strcmp(path, "/") == 0) {
		*out = (struct stat){
		        .st_mode = TOP_MODE, .st_nlink = 1, .st_uid = getuid(), .st_gid = getgid()};
		return 0;
	}
	OWNED(turn) turn = turn_take();
	TRY(turn.refusal);
	if (file && (int)file->fh >= 0)
		TRY(disk_examine((int)file->fh, "", out));
	else
		TRY(sources_examine(&sources, path, out));
	out->st_mode &= S_IFMT | HARMLESS_MODE_BITS;
	return 0;
}

static int serve_listing(const char *path, void *buffer, fuse_fill_dir_t add, off_t offset UNUSED,
                         struct fuse_file_info *file UNUSED, enum fuse_readdir_flags flags UNUSED)
{
	OWNED(turn) turn = turn_take();
	TRY(turn.refusal);
	OWNED(disk_names) names = {0};
	TRY(disk_names_append(&names, "."));
	TRY(disk_names_append(&names, ".."));
	TRY(sources_list(&sources, path, &names));
	for (size_t i = 0; i < names.count; i++)
		if (add(buffer, names.each[i], NULL, 0, 0))
			return -ENOMEM;
	return 0;
}

static int serve_link(const char *path, char *buffer, size_t capacity)
{
	OWNED(turn) turn = turn_take();
	TRY(turn.refusal);
	char target[PATH_MAX];
	TRY(sources_read_link(&sources, path, target));
	return (size_t)snprintf(buffer, capacity, "%s", target) < capacity ? 0 : -ENAMETOOLONG;
}

static int serve_open(const char *path, struct fuse_file_info *file)
{
	OWNED(turn) turn = turn_take();
	TRY(turn.refusal);
	struct host_fd opened = {-1};
	TRY(sources_open(&sources, path, &opened));
	file->fh = opened.number;
	return 0;
}

static int serve_read(const char *path, char *buffer, size_t length, off_t offset,
                      struct fuse_file_info *file)
{
	if ((int)file->fh >= 0)
		return (int)host_call(SYS_pread64, (int)file->fh, buffer, length, offset);
	OWNED(turn) turn = turn_take();
	TRY(turn.refusal);
	return (int)sources_read(&sources, path, buffer, length, offset);
}

static int serve_close(const char *path UNUSED, struct fuse_file_info *file)
{
	host_close((int)file->fh);
	return 0;
}

static const struct fuse_operations operations = {
        .init = serve_start,
        .getattr = serve_status,
        .readdir = serve_listing,
        .readlink = serve_link,
        .open = serve_open,
        .read = serve_read,
        .release = serve_close,
};

static const char *folder_check(struct string_pool *pool, const char *given)
{
	const char *folder;
	int error = path_resolve_on_host(pool, given, &folder);
	OWNED(host_fd) opened = {error < 0 ? error
	                                   : host_call(SYS_openat, AT_FDCWD, folder, O_PATH | O_CLOEXEC)};
	OWNED(disk_names) names = {0};
	error = opened.number < 0 ? opened.number : disk_names_add(&names, opened.number);
	if (error < 0)
		log_fatal("cannot mount on %s: %s; give an empty folder", given, error_text(error));
	if (names.count)
		log_fatal("%s is not empty; give an empty folder", given);
	return folder;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		log_fatal("sentry-mount is started by sentry mount, not by hand");
	const bool stays_in_foreground = argc > 3;
	OWNED(string_pool) pool = {0};
	const char *folder = folder_check(&pool, argv[2]);
	if (sources_init(&sources, argv[1], folder) < 0)
		return EXIT_OWN_FAILURE;

	char options[] = MOUNT_OPTIONS;
	char *words[] = {argv[0], options, NULL};
	struct fuse_args arguments = FUSE_ARGS_INIT(2, words);
	struct fuse *fuse = fuse_new(&arguments, &operations, sizeof operations, NULL);
	fuse_opt_free_args(&arguments);
	if (!fuse || fuse_mount(fuse, folder) != 0)
		log_fatal("cannot mount on %s; this needs /dev/fuse, and fusermount3 unless you are root",
		          folder);
	sources_announce(&sources);

	int error = fuse_set_signal_handlers(fuse_get_session(fuse));
	if (error == 0)
		error = fuse_daemonize(stays_in_foreground);
	if (error == 0)
		error = fuse_loop_mt(fuse, false);
	fuse_remove_signal_handlers(fuse_get_session(fuse));
	fuse_unmount(fuse);
	fuse_destroy(fuse);
	return error < 0 ? EXIT_OWN_FAILURE : 0;
}
