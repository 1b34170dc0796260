#include "launcher/spawn.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/math.h"
#include "launcher/refuse.h"

int helper_path(const char *name, char path[PATH_MAX])
{
	const ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
	if (length < 0)
		return REFUSE("cannot read /proc/self/exe: %s; sentry needs /proc mounted",
		              error_text(-errno));

	char *slash = memrchr(path, '/', length);
	if (!slash || strlen(name) + 2 > (size_t)(path + PATH_MAX - slash))
		return REFUSE("the path of sentry's own folder is too long; move it");
	memcpy(slash + 1, name, strlen(name) + 1);
	return 0;
}

/* They go by way of numbers above all that are in use, so that placing one never closes another. */
static int descriptors_arrange(posix_spawn_file_actions_t *actions, const int *descriptors, int count)
{
	int spare = count;
	for (int i = 0; i < count; i++)
		spare = MAX(spare, descriptors[i] + 1);

	for (int i = 0; i < count; i++)
		if (descriptors[i] >= 0)
			TRY(-posix_spawn_file_actions_adddup2(actions, descriptors[i], spare + i));
	for (int i = 0; i < count; i++)
		TRY(descriptors[i] >= 0 ? -posix_spawn_file_actions_adddup2(actions, spare + i, i)
		                        : -posix_spawn_file_actions_addclose(actions, i));
	TRY(-posix_spawn_file_actions_addclosefrom_np(actions, count));
	return -posix_spawn_file_actions_addchdir_np(actions, "/");
}

static int session_spawn(const char *path, const char *const *arguments,
                         const posix_spawn_file_actions_t *actions, pid_t *out)
{
	sigset_t none;
	sigset_t all;
	sigemptyset(&none);
	sigfillset(&all);

	posix_spawnattr_t attributes;
	TRY(-posix_spawnattr_init(&attributes));
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes,
	                         POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	char *const environment[] = {NULL};
	const int error =
	        -posix_spawn(out, path, actions, &attributes, (char *const *)arguments, environment);
	posix_spawnattr_destroy(&attributes);
	return error;
}

int helper_spawn(const char *const *arguments, const int *descriptors, int descriptor_count, pid_t *out)
{
	char path[PATH_MAX];
	TRY(helper_path(arguments[0], path));

	__attribute__((cleanup(posix_spawn_file_actions_destroy))) posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	int error = descriptors_arrange(&actions, descriptors, descriptor_count);
	if (error == 0)
		error = session_spawn(path, arguments, &actions, out);

	if (error == -ENOENT)
		return REFUSE("%s is missing; keep it in the same folder as sentry", path);
	return error < 0 ? REFUSE("cannot start %s: %s", path, error_text(error)) : 0;
}
