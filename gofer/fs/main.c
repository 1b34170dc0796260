/*
 * sentry-gofer: the only process of a sandbox that reaches host files. gofer/rpc/start.h describes its
 * arguments.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/math.h"
#include "gofer/fs/confine.h"
#include "gofer/fs/guard.h"
#include "gofer/fs/node.h"
#include "gofer/fs/watch.h"

/* For the sockets, inotify, and what one request opens in passing. */
#define SPARE_DESCRIPTORS (16 + (server.quota.limit_bytes ? QUOTA_MAX_NAMELESS : 0))
/* Enough for a few walks of full length. */
#define MIN_FREE_HANDLES (4 * GOFER_MAX_STEPS)

static struct server server = {0};

static int root_open(const char *path, struct node *root)
{
	const struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
	OWNED(host_fd) file = {TRY(host_call(SYS_openat2, AT_FDCWD, path, &how, sizeof how))};
	struct gofer_attributes attributes;
	TRY(attributes_read(&server, file.number, "", &attributes));

	root->in_use = true;
	root->fd = host_fd_take(&file);
	root->type = attributes.mode & S_IFMT;
	root->device = attributes.device;
	root->inode = attributes.inode;
	return 0;
}

/* The path has been opened, so it fits in PATH_MAX and has no symlink. */
static int ancestors_pin(const char *path)
{
	char above[PATH_MAX];
	for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*(char *)mempcpy(above, path, slash - path) = '\0';
		struct gofer_attributes folder;
		TRY(attributes_read(&server, AT_FDCWD, above, &folder));
		if (folder_is_pinned(&server, &folder))
			continue;
		if (server.pinned_count == MAX_PINNED_FOLDERS)
			return -ENAMETOOLONG;
		server.pinned_folders[server.pinned_count++] = (struct identity){folder.device, folder.inode};
	}
	return 0;
}

/* Returns NULL for another argument. */
static const char *option_value(const char *argument, const char *option)
{
	return strncmp(argument, option, strlen(option)) == 0 ? argument + strlen(option) : NULL;
}

/* Returns the arguments that follow the options. */
static char **options_apply(char **arguments)
{
	static struct guard_settings settings;
	for (const char *value; *arguments; arguments++) {
		if (strcmp(*arguments, GOFER_OPTION_PROTECT_GIT) == 0)
			settings.protects_git = true;
		else if (strcmp(*arguments, GOFER_OPTION_TRUE_OWNERS) == 0)
			server.has_true_owners = true;
		else if ((value = option_value(*arguments, GOFER_OPTION_DISK)))
			quota_start(&server, strtoull(value, NULL, 10));
		else if ((value = option_value(*arguments, GOFER_OPTION_AUDIT)))
			server.log = (struct audit_log){.run = strtoull(value, NULL, 10),
			                                .fd = GOFER_AUDIT_FD,
			                                .source = AUDIT_FILE_GOFER};
		else if (!(value = option_value(*arguments, GOFER_OPTION_RULE)))
			break;
		else if (strlen(value) < 3 || guard_rule_add(&settings, value[0], value + 2) < 0)
			log_fatal("%s: cannot take the rule '%s'", GOFER_PROGRAM, value);
	}
	server.kernel_log = server.log;
	server.kernel_log.source = AUDIT_KERNEL;
	guard_start(&server, &settings);
	return arguments;
}

static void root_add(const char *argument, const char *layer_of)
{
	if (server.root_count == GOFER_MAX_ROOTS)
		log_fatal("at most %d folders and files can be shared", GOFER_MAX_ROOTS);
	const char letters[] = {GOFER_WRITABLE, GOFER_READ_ONLY, GOFER_PROTECTED, GOFER_PUBLIC};
	if (!memchr(letters, argument[0], sizeof letters) || argument[1] != ':' || argument[2] != '/')
		log_fatal("%s: '%s' is not ACCESS:/PATH; this program is started by sentry", GOFER_PROGRAM,
		          argument);

	const char *path = argument + 2;
	struct node root = {.access = argument[0], .root = server.root_count};
	int error = root_open(path, &root);
	if (error == 0 && root.access == GOFER_PROTECTED)
		error = ancestors_pin(path);
	if (error < 0)
		log_fatal("cannot share %s: %s", path, error_text(error));
	if (!S_ISDIR(root.type) && !S_ISREG(root.type))
		log_fatal("cannot share %s: it is neither a folder nor a regular file", path);
	if (file_controls_kernel(root.fd))
		log_fatal("cannot share %s: its files are controls of the host's kernel", path);

	server.roots[root.root] =
	        (struct root){.path = layer_of ? layer_of : path, .is_layer = layer_of != NULL};

	server.has_protected_root |= root.access == GOFER_PROTECTED;
	server.nodes[server.root_count++] = root;
}

static void roots_add(char **arguments)
{
	for (; *arguments; arguments++) {
		const char *layer_of = arguments[1] ? option_value(*arguments, GOFER_OPTION_LAYER) : NULL;
		arguments += layer_of != NULL;
		root_add(*arguments, layer_of);
	}
}

static uint32_t handles_affordable(uint32_t root_count)
{
	struct rlimit limit;
	const uint32_t needed = root_count + MIN_FREE_HANDLES + SPARE_DESCRIPTORS;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur < needed)
		log_fatal("the limit on open files is too low for the file Gofer; raise it with ulimit -n %u",
		          needed);
	return MIN(limit.rlim_cur - SPARE_DESCRIPTORS, GOFER_MAX_HANDLES);
}

int main(int argc, char **argv)
{
	struct stat socket;
	if (fstat(GOFER_SOCKET_FD, &socket) < 0 || !S_ISSOCK(socket.st_mode))
		log_fatal("%s is started by sentry, not by hand", GOFER_PROGRAM);
	char **roots = options_apply(argv + (argc > 0));
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	closefrom(audit_is_on(&server.log) ? GOFER_AUDIT_FD + 1 : GOFER_SOCKET_FD + 1);
	umask(0);
	watches_prepare(&server);
	/* The limit on a file's size is to be an error, and a broken lease nothing at all. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGIO, SIG_IGN);

	server.user = geteuid();
	server.group = getegid();
	server.inotify_fd = -1;
	server.handle_count = handles_affordable(argv + argc - roots);

	const bool may_mount = confine_enter_namespaces(&server);
	roots_add(roots);
	guard_place_roots(&server);
	if (chdir("/proc/self/fd") < 0)
		log_fatal("the file Gofer needs /proc to be mounted: %s", error_text(-errno));
	server.roots_detached = may_mount && confine_detach_roots(&server);
	struct channel channel = channel_prepare(GOFER_SOCKET_FD);
	confine_finish(&server, channel.memory.number >= 0, &channel.listener);

#ifndef SENTRY_SANITIZE
	close(STDERR_FILENO);
#endif
	const int error = server_run(&server, &channel);
	watches_abandon(&server);
	_exit(error < 0 ? EXIT_OWN_FAILURE : 0);
}
