#include "gofer/fs/confine.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/capabilities.h"
#include "base/filter.h"
#include "base/landlock.h"
#include "base/log.h"

extern const struct filter_program gofer_filter[];

/* The Sentry checks permissions, for users that the host does not know: root inside must pass the host's. */
static uint32_t capabilities_needed(const struct server *server)
{
	uint32_t needed = 0;
	for (uint32_t i = 0; i < server->root_count; i++)
		if (server->nodes[i].access == GOFER_WRITABLE)
			return 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER |
			       (server->has_true_owners ? 1U << CAP_CHOWN | 1U << CAP_FSETID : 0);
		else if (server->nodes[i].access != GOFER_PUBLIC)
			needed = 1U << CAP_DAC_READ_SEARCH;
	return needed;
}

static int file_write(const char *path, const char *text)
{
	OWNED(host_fd) file = {TRY(host_call(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CLOEXEC))};
	TRY(host_call(SYS_write, file.number, text, strlen(text)));
	return 0;
}

static int id_map_write(const char *path, uint32_t id)
{
	char line[sizeof "0 4294967295 1"];
	snprintf(line, sizeof line, "0 %u 1", id);
	return file_write(path, line);
}

static int user_namespace_enter(const struct server *server)
{
	TRY(host_call(SYS_unshare, CLONE_NEWUSER));
	TRY(file_write("/proc/self/setgroups", "deny"));
	TRY(id_map_write("/proc/self/uid_map", server->user));
	return id_map_write("/proc/self/gid_map", server->group);
}

/* Some hosts grant the namespace and then refuse its id maps, and there is no way back out: a child tries. */
static bool user_namespace_works(const struct server *server)
{
	const pid_t child = fork();
	if (child == 0)
		_exit(user_namespace_enter(server) < 0);
	int status;
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool confine_enter_namespaces(struct server *server)
{
	if (host_capabilities_held() & 1U << CAP_SYS_ADMIN)
		return true;
	/* In a user namespace root would lose its rights to the files of other users. */
	if (server->user == 0 || !user_namespace_works(server))
		return false;

	const int error = user_namespace_enter(server);
	if (error < 0)
		log_fatal("the file Gofer cannot enter a user namespace: %s", error_text(error));
	server->in_user_namespace = true;
	return host_call(SYS_unshare, CLONE_NEWNS) == 0;
}

static int mount_detach(int fd, uint64_t restrictions)
{
	const int opened = TRY(host_call(SYS_open_tree, fd, "",
	                                 OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE));
	OWNED(host_fd) tree = {opened};
	const struct mount_attr attributes = {.attr_set =
	                                              MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID | restrictions};
	TRY(host_call(SYS_mount_setattr, tree.number, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
	              sizeof attributes));
	return host_fd_take(&tree);
}

static int working_folder_make_root(void)
{
	OWNED(host_fd) tree = {TRY(mount_detach(AT_FDCWD, 0))};
	TRY(host_call(SYS_fchdir, tree.number));
	return host_call(SYS_chroot, ".");
}

bool confine_detach_roots(struct server *server)
{
	int trees[GOFER_MAX_ROOTS];
	uint32_t count = 0;
	for (; count < server->root_count; count++) {
		const struct node *root = &server->nodes[count];
		trees[count] = mount_detach(root->fd,
		                            MOUNT_ATTR_NOSYMFOLLOW |
		                                    (root->access == GOFER_WRITABLE ? 0 : MOUNT_ATTR_RDONLY));
		if (trees[count] < 0)
			break;
	}

	const bool detached = count == server->root_count && working_folder_make_root() == 0;
	for (uint32_t i = 0; i < count; i++) {
		host_close(detached ? server->nodes[i].fd : trees[i]);
		if (detached)
			server->nodes[i].fd = trees[i];
	}
	return detached;
}

static void landlock_apply(const struct server *server, bool detached)
{
	struct landlock_grant grants[GOFER_MAX_ROOTS];
	for (uint32_t i = 0; i < server->root_count; i++)
		grants[i] = (struct landlock_grant){server->nodes[i].fd,
		                                    server->nodes[i].access == GOFER_WRITABLE};
	const int abi = landlock_confine(grants, server->root_count);
	if (abi == -EOPNOTSUPP && !detached)
		log_fatal(
		        "this host offers neither Landlock nor mount namespaces, so the file Gofer cannot be "
		        "confined; enable Landlock (lsm=landlock) or user namespaces");
	if (abi < 0 && abi != -EOPNOTSUPP)
		log_fatal("the file Gofer cannot apply Landlock: %s", error_text(abi));
}

static int rights_drop(const struct server *server, bool wants_listener, struct host_fd *listener)
{
	TRY(host_capabilities_keep(capabilities_needed(server)));
	TRY(host_call(SYS_prctl, PR_SET_DUMPABLE, 0));
	const unsigned features = (server->quota.limit_bytes ? GOFER_WITH_DISK_LIMIT : 0) |
	                          (server->has_true_owners ? GOFER_WITH_TRUE_OWNERS : 0);
	/* A container's own listener leaves room for no other. */
	if (wants_listener)
		listener->number = filter_install(gofer_filter[features], SECCOMP_FILTER_FLAG_NEW_LISTENER);
	return listener->number < 0 ? filter_install(gofer_filter[features], 0) : 0;
}

void confine_finish(const struct server *server, bool wants_listener, struct host_fd *listener)
{
	landlock_apply(server, server->roots_detached);
	const int error = rights_drop(server, wants_listener, listener);
	if (error < 0)
		log_fatal("the file Gofer cannot confine itself: %s", error_text(error));
}
