#include "launcher/check/offers.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/host.h"
#include "base/log.h"
#include "base/math.h"
#include "launcher/host_file.h"
#include "platform/host/isolate.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define MEMBERSHIP_MAX_BYTES 65536
#define OBSTACLE_MAX_BYTES 1024
#define LINE_PREFIX "sentry: "
/* A sandbox that hangs counts as one that does not work. */
#define TRIAL_TIMEOUT "--timeout=60s"

/* The exit status of the child that tries the namespaces. */
enum isolation {
	ISOLATION_NONE,
	ISOLATION_PIDS,
	ISOLATION_FULL
};

/* -1 if the child did not exit. */
static int child_status(pid_t child)
{
	int status;
	return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status)
	                                                                             : -1;
}

_Noreturn static void trial_run(const char *platform, int output)
{
	const char *const words[] = {"sentry",      "run",         "--platform", platform,
	                             "--workdir=/", TRIAL_TIMEOUT, "true",       NULL};
	const char *const environment[] = {"PATH=/usr/bin:/bin", NULL};
	const int null = open("/dev/null", O_RDWR);

	if (dup2(output, STDERR_FILENO) >= 0 && dup2(null, STDIN_FILENO) >= 0 &&
	    dup2(null, STDOUT_FILENO) >= 0 && chdir("/") == 0)
		execve("/proc/self/exe", (char *const *)words, (char *const *)environment);
	log_fatal("cannot start a trial: %s; sentry needs /proc mounted", error_text(-errno));
}

static const char *platform_obstacle(struct string_pool *pool, const char *platform)
{
	OWNED(host_fd) output = {host_memfd_new("trial", 0)};
	if (output.number < 0)
		return string_pool_printf(pool, "cannot make a file in memory: %s",
		                          error_text(output.number));
	const pid_t child = fork();
	if (child == 0)
		trial_run(platform, output.number);
	if (child_status(child) == 0)
		return NULL;

	char said[OBSTACLE_MAX_BYTES] = {0};
	if (pread(output.number, said, sizeof said - 1, 0) <= 0)
		return "a trial sandbox was killed";
	const char *line =
	        said + (strncmp(said, LINE_PREFIX, strlen(LINE_PREFIX)) == 0 ? strlen(LINE_PREFIX) : 0);
	return string_pool_printf(pool, "%.*s", (int)strcspn(line, "\n"), line);
}

/* In a child, by the Sentry's own steps. The trial sandboxes have reported whatever is fatal in them. */
static enum isolation isolation_try(void)
{
	host_close(STDERR_FILENO);
	if (!isolate_children())
		return ISOLATION_NONE;
	const pid_t child = fork();
	if (child == 0) {
		isolate_self(true);
		_exit(access("/proc", F_OK) == 0);
	}
	return child_status(child) == 0 ? ISOLATION_FULL : ISOLATION_PIDS;
}

static void namespaces_probe(struct offers *offers)
{
	const pid_t child = fork();
	if (child == 0)
		_exit(isolation_try());
	const int isolation = child_status(child);
	offers->has_empty_root = isolation == ISOLATION_FULL;
	offers->has_pid_namespace = isolation == ISOLATION_FULL || isolation == ISOLATION_PIDS;
}

static bool filesystem_is(const char *path, long magic)
{
	struct statfs filesystem;
	return statfs(path, &filesystem) == 0 && filesystem.f_type == magic;
}

static void cgroups_probe(struct string_pool *pool, struct offers *offers)
{
	if (filesystem_is(CGROUP_ROOT, CGROUP2_SUPER_MAGIC))
		offers->cgroup_version = 2;
	else if (filesystem_is(CGROUP_ROOT "/memory", CGROUP_SUPER_MAGIC))
		offers->cgroup_version = 1;
	else
		return;

	OWNED(text) membership = {0};
	text_printf(&membership, "\n");
	const char *marker = offers->cgroup_version == 2 ? "\n0::" : ":memory:";
	if (host_file_read_path("/proc/self/cgroup", MEMBERSHIP_MAX_BYTES, &membership) < 0)
		return;
	const char *line = strstr(text_string(&membership), marker);
	if (!line)
		return;
	const char *own = line + strlen(marker);
	const char *folder =
	        string_pool_printf(pool, CGROUP_ROOT "%s%.*s", offers->cgroup_version == 2 ? "" : "/memory",
	                           (int)strcspn(own, "\n"), own);
	offers->cgroup_is_writable = access(folder, W_OK) == 0;
}

void offers_probe(struct string_pool *pool, struct offers *offers)
{
	/* The default is the first of those before kvm that works. */
	*offers = (struct offers){.platforms = {{.name = "seccomp"}, {.name = "ptrace"}, {.name = "kvm"}}};
	signal(SIGCHLD, SIG_DFL);
	for (int i = 0; i < OFFERED_PLATFORM_COUNT; i++) {
		struct platform_offer *platform = &offers->platforms[i];
		platform->obstacle = platform_obstacle(pool, platform->name);
		if (!platform->obstacle && !offers->default_platform && strcmp(platform->name, "kvm") != 0)
			offers->default_platform = platform->name;
	}

	const long abi = host_call(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	offers->landlock_abi = (int)MAX(abi, 0);
	namespaces_probe(offers);
	cgroups_probe(pool, offers);
	struct utsname system;
	offers->kernel_release = string_pool_printf(pool, "%s", uname(&system) == 0 ? system.release : "");
}
