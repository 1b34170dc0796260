#include "runsc-compat/host/namespaces.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "launcher/refuse.h"
#include "runsc-compat/host/files.h"
#include "runsc-compat/host/program.h"

static const char *type_name(int type)
{
	return type == CLONE_NEWUSER ? "user" : "network";
}

bool namespaces_are_same(const char *one, const char *other)
{
	struct stat first;
	struct stat second;
	return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int namespace_join(const char *path, int type)
{
	if (namespaces_are_same(path, type == CLONE_NEWUSER ? "/proc/self/ns/user" : "/proc/self/ns/net"))
		return 0;
	OWNED(host_fd) namespace = {host_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
	const int error =
	        namespace.number < 0 ? namespace.number : host_call(SYS_setns, namespace.number, type);
	return error < 0 ? REFUSE("cannot join the %s namespace %s: %s", type_name(type), path,
	                          error_text(error))
	                 : 0;
}

int namespaces_join_process(pid_t pid)
{
	OWNED(string_pool) pool = {0};
	const char *network = string_pool_printf(&pool, "/proc/%d/ns/net", pid);
	/* Only a caller without privilege needs the rights that the user namespace gives. */
	if (geteuid() != 0)
		TRY(namespace_join(string_pool_printf(&pool, "/proc/%d/ns/user", pid), CLONE_NEWUSER));
	return namespace_join(network, CLONE_NEWNET);
}

static int loopback_raise(void)
{
	OWNED(host_fd) socket = {TRY(host_call(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0))};
	struct ifreq request = {.ifr_name = "lo"};
	TRY(host_call(SYS_ioctl, socket.number, SIOCGIFFLAGS, &request));
	request.ifr_flags |= IFF_UP;
	return host_call(SYS_ioctl, socket.number, SIOCSIFFLAGS, &request);
}

int namespace_enter_new(int type)
{
	int error = host_call(SYS_unshare, type);
	if (error == 0 && type == CLONE_NEWNET)
		error = loopback_raise();
	return error < 0 ? REFUSE("cannot make a %s namespace: %s", type_name(type), error_text(error)) : 0;
}

/* The setuid programs of the shadow suite let a plain user map the ranges that /etc/subuid grants. */
static int map_write_by_helper(pid_t pid, const char *helper, const struct id_map *map)
{
	OWNED(string_pool) pool = {0};
	const char *words[2 + 3 * ID_MAP_MAX_RANGES + 1] = {helper, string_pool_printf(&pool, "%d", pid)};
	size_t count = 2;
	for (uint32_t i = 0; i < map->count; i++) {
		words[count++] = string_pool_printf(&pool, "%u", map->items[i].container_id);
		words[count++] = string_pool_printf(&pool, "%u", map->items[i].host_id);
		words[count++] = string_pool_printf(&pool, "%u", map->items[i].size);
	}
	return program_run(&(struct program){
	        .title = helper, .path = helper, .arguments = words, .environment = (const char *[]){NULL}});
}

static int map_write(pid_t pid, const char *file, const char *field, const struct id_map *map)
{
	OWNED(text) lines = {0};
	for (uint32_t i = 0; i < map->count; i++)
		text_printf(&lines, "%u %u %u\n", map->items[i].container_id, map->items[i].host_id,
		            map->items[i].size);
	char path[PATH_MAX];
	snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
	const int error = text_status(&lines) < 0 ? -ENOMEM : file_set(AT_FDCWD, path, text_string(&lines));
	return error < 0 ? REFUSE("linux.%s cannot be set: %s", field, error_text(error)) : 0;
}

static bool map_is_only(const struct id_map *map, uint32_t host_id)
{
	return map->count == 1 && map->items[0].host_id == host_id && map->items[0].size == 1;
}

int namespace_map_ids(pid_t pid, const struct id_map *users, const struct id_map *groups)
{
	if (geteuid() != 0 && !(map_is_only(users, geteuid()) && map_is_only(groups, getegid()))) {
		TRY(map_write_by_helper(pid, "/usr/bin/newuidmap", users));
		return map_write_by_helper(pid, "/usr/bin/newgidmap", groups);
	}
	if (geteuid() != 0) {
		char path[PATH_MAX];
		snprintf(path, sizeof path, "/proc/%d/setgroups", pid);
		IGNORE(file_set(AT_FDCWD, path, "deny"));
	}
	TRY(map_write(pid, "uid_map", "uidMappings", users));
	return map_write(pid, "gid_map", "gidMappings", groups);
}

int namespace_become_root(void)
{
	/* Where setgroups is denied, the caller has only the groups that it came with. */
	if ((setgroups(0, NULL) < 0 && errno != EPERM) || setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0)
		return REFUSE("cannot become root of the user namespace: %s", error_text(-errno));
	return 0;
}

struct sysctl_job {
	pid_t pid;
	const struct pair_list *sysctls;
};

/* As in sysctl(8): unless the first separator is a slash, dots and slashes change places. */
static int sysctl_write(const struct pair *sysctl)
{
	char path[PATH_MAX];
	if (snprintf(path, sizeof path, "/proc/sys/%s", sysctl->key) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (sysctl->key[strcspn(sysctl->key, "./")] == '.')
		for (char *letter = path + strlen("/proc/sys/"); *letter; letter++)
			*letter = *letter == '.' ? '/' : *letter == '/' ? '.' : *letter;
	return strstr(path, "..") ? -EINVAL : file_set(AT_FDCWD, path, sysctl->value);
}

static int sysctls_write(const void *context)
{
	const struct sysctl_job *job = context;
	char path[PATH_MAX];
	snprintf(path, sizeof path, "/proc/%d/ns/net", job->pid);
	if (namespaces_are_same(path, "/proc/self/ns/net"))
		return REFUSE("a sysctl under net is not allowed in the host's network namespace");
	TRY(namespaces_join_process(job->pid));
	for (uint32_t i = 0; i < job->sysctls->count; i++) {
		const struct pair *sysctl = &job->sysctls->items[i];
		const int error = sysctl_is_network(sysctl->key) ? sysctl_write(sysctl) : 0;
		if (error < 0)
			return REFUSE("%s: %s", sysctl->key, error_text(error));
	}
	return 0;
}

int namespace_set_sysctls(pid_t pid, const struct pair_list *sysctls)
{
	for (uint32_t i = 0; i < sysctls->count; i++)
		if (sysctl_is_network(sysctls->items[i].key))
			return program_run(&(struct program){.title = "setting linux.sysctl",
			                                     .prepare = sysctls_write,
			                                     .context = &(struct sysctl_job){pid, sysctls}});
	return 0;
}
