#include "runsc-compat/cli/runtime.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "launcher/network/settings.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/files.h"
#include "runsc-compat/host/process.h"
#include "runsc-compat/spec/labels.h"

#define CONFIG_MAX_BYTES (1 << 20)

/* As they were written. */
static struct given {
	const char *config, *root, *log, *log_format, *debug_log, *debug_log_format;
	const char *platform, *network, *overlay, *host_sockets, *resolver_file;
	bool debug, systemd, ignore_cgroups, strace, old_overlay, version;
	const char *rootless;
	struct flag_list allowed, ignored;
} given;

static const struct flag flags[] = {
        {"root", FLAG_TEXT, &given.root, "the folder for containers' state", 0},
        {"config", FLAG_TEXT, &given.config, "a file of these flags (default: " RUNTIME_CONFIG_PATH ")", 0},
        {"log", FLAG_TEXT, &given.log, "the file for errors and warnings (default: stderr)", 0},
        {"log-format", FLAG_TEXT, &given.log_format, "text or json", 0},
        {"debug", FLAG_SWITCH, &given.debug, "log more, and name what a workload lacks", 0},
        {"debug-log", FLAG_TEXT, &given.debug_log, "a file for that, or a folder if it ends with /", 0},
        {"debug-log-format", FLAG_TEXT, &given.debug_log_format, "text or json", 0},
        {"strace", FLAG_SWITCH, &given.strace, "log each of the workload's syscalls", 0},
        {"systemd-cgroup", FLAG_SWITCH, &given.systemd, "have systemd make cgroups", 0},
        {"ignore-cgroups", FLAG_SWITCH, &given.ignore_cgroups, "make no cgroup", 0},
        {"rootless", FLAG_MAYBE, &given.rootless,
         "go without a cgroup if none may be made and none is needed", 0},
        {"platform", FLAG_TEXT, &given.platform, "systrap (the default), seccomp, ptrace or kvm", 0},
        {"network", FLAG_TEXT, &given.network, "sandbox (the default), host or none", 0},
        {"allow", FLAG_LIST, &given.allowed, "let containers reach only this, and others so named", 0},
        {"resolver-file", FLAG_TEXT, &given.resolver_file, "the resolv.conf for allowed names", 0},
        {"overlay2", FLAG_TEXT, &given.overlay, "none (the default), root:memory or all:memory", 0},
        {"host-uds", FLAG_TEXT, &given.host_sockets, "open, to let a spec bind a host's socket", 0},
        {"ignore-labels", FLAG_SWITCH, &labels_are_ignored, "accept any AppArmor profile or SELinux label",
         0},
        {"version", FLAG_SWITCH, &given.version, "print the version", 'v'},
        {"overlay", FLAG_SWITCH, &given.old_overlay, NULL, 0},
        {.name = "file-access", .kind = FLAG_IGNORED_TEXT},
        {.name = "file-access-mounts", .kind = FLAG_IGNORED_TEXT},
        {.name = "directfs", .kind = FLAG_IGNORED_SWITCH},
        {.name = "alsologtostderr", .kind = FLAG_IGNORED_SWITCH},
        {.name = "cgroupfs", .kind = FLAG_IGNORED_SWITCH},
        {.name = "cpu-num-from-quota", .kind = FLAG_IGNORED_SWITCH},
        {.name = "criu", .kind = FLAG_IGNORED_TEXT},
        {.name = "dcache", .kind = FLAG_IGNORED_TEXT},
        {.name = "debug-command", .kind = FLAG_IGNORED_TEXT},
        {.name = "gso", .kind = FLAG_IGNORED_SWITCH},
        {.name = "log-packets", .kind = FLAG_IGNORED_SWITCH},
        {.name = "net-raw", .kind = FLAG_IGNORED_SWITCH},
        {.name = "num-network-channels", .kind = FLAG_IGNORED_TEXT},
        {.name = "oci-seccomp", .kind = FLAG_IGNORED_SWITCH},
        {.name = "panic-log", .kind = FLAG_IGNORED_TEXT},
        {.name = "qdisc", .kind = FLAG_IGNORED_TEXT},
        {.name = "software-gso", .kind = FLAG_IGNORED_SWITCH},
        {.name = "strace-log-size", .kind = FLAG_IGNORED_TEXT},
        {.name = "strace-syscalls", .kind = FLAG_IGNORED_TEXT},
        {.name = "watchdog-action", .kind = FLAG_IGNORED_TEXT},
        {0},
};

void runtime_print_help(void)
{
	flags_print_help(flags);
}

void runtime_cleanup(struct runtime *runtime)
{
	string_pool_cleanup(&runtime->pool);
}

const char *runtime_network_rules(const struct runtime *runtime, struct string_pool *pool)
{
	if (runtime->network == RUNTIME_NETWORK_NONE)
		return "--network=none";
	OWNED(text) rules = {0};
	for (uint32_t i = 0; i < runtime->allowed.count; i++)
		text_printf(&rules, "%s--allow=%s", i ? " " : "", runtime->allowed.rules[i]);
	pool->failed |= text_status(&rules) < 0;
	return string_pool_printf(pool, "%s", text_string(&rules));
}

const char *runtime_absolute(struct runtime *runtime, const char *path)
{
	char folder[PATH_MAX];
	if (path[0] == '/' || !getcwd(folder, sizeof folder))
		return path;
	return string_pool_printf(&runtime->pool, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
}

/* A line is a flag, and its value after "=" or a space. */
static int config_line_parse(struct runtime *runtime, const char *line, int length)
{
	for (; length > 0 && isspace((unsigned char)line[0]); length--)
		line++;
	while (length > 0 && isspace((unsigned char)line[length - 1]))
		length--;
	if (length == 0 || line[0] == '#')
		return 0;

	const char *flag = string_pool_printf(&runtime->pool, "%.*s", length, line);
	const int name_length = strcspn(flag, "= \t");
	const char *value = flag + name_length + strspn(flag + name_length, "= \t");
	if (flag[name_length])
		flag = string_pool_printf(&runtime->pool, "%.*s=%s", name_length, flag, value);
	const int taken = flags_parse(flags, (char *[]){(char *)flag, NULL}, &given.ignored);
	return taken == 0 || taken == FLAGS_HELP ? REFUSE("expected a flag, such as --allow=example.org")
	                                         : taken;
}

static int config_parse(struct runtime *runtime, const char *named)
{
	const char *path = named ? named : RUNTIME_CONFIG_PATH;
	OWNED(text) contents = {0};
	int error = file_read_whole(AT_FDCWD, path, CONFIG_MAX_BYTES, &contents);
	if (error < 0)
		return error == -ENOENT && !named ? 0 : REFUSE("cannot read %s: %s", path, error_text(error));
	if (strlen(text_string(&contents)) != contents.length)
		return REFUSE("%s is not UTF-8 text", path);

	const char *line = text_string(&contents);
	for (unsigned number = 1; *line && error >= 0; number++) {
		const int length = strcspn(line, "\r\n");
		report_set_context(string_pool_printf(&runtime->pool, "%s:%u: ", path, number));
		error = config_line_parse(runtime, line, length);
		line += length + (line[length] == '\r');
		line += *line == '\n';
	}
	report_set_context("");
	return error;
}

/* Returns the index of the value, or 0 if there is none. */
static int choice_find(const char *flag, const char *value, const char *const *choices, size_t count)
{
	OWNED(text) all = {0};
	for (size_t i = 0; i < count; i++) {
		if (!value || strcmp(value, choices[i]) == 0)
			return i;
		text_printf(&all, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", choices[i]);
	}
	return REFUSE("--%s=%s is not supported; use %s", flag, value, text_string(&all));
}

#define CHOICE(flag, value, ...)                                                                             \
	choice_find(flag, value, (const char *const[]){__VA_ARGS__},                                         \
	            ARRAY_SIZE(((const char *const[]){__VA_ARGS__})))

static const char *debug_path_expand(struct runtime *runtime, const char *pattern, const char *command)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	const struct time_text time = time_format(now);
	if (pattern[strlen(pattern) - 1] == '/')
		pattern = string_pool_printf(&runtime->pool,
		                             "%s" RUNTIME_NAME ".%%TIMESTAMP%%.%%COMMAND%%.log", pattern);

	OWNED(text) path = {0};
	while (*pattern) {
		const bool is_time = strncmp(pattern, "%TIMESTAMP%", strlen("%TIMESTAMP%")) == 0;
		const bool is_command = strncmp(pattern, "%COMMAND%", strlen("%COMMAND%")) == 0;
		text_printf(&path, "%.*s", is_time || is_command ? NAME_MAX : 1,
		            is_time      ? time.text
		            : is_command ? command
		                         : pattern);
		pattern = is_time || is_command ? strchr(pattern + 1, '%') + 1 : pattern + 1;
	}
	const char *whole = text_string(&path);
	const char *slash = strrchr(whole, '/');
	if (slash && slash != whole)
		IGNORE(folders_make(string_pool_printf(&runtime->pool, "%.*s", (int)(slash - whole), whole),
		                    0755));
	return string_pool_printf(&runtime->pool, "%s", whole);
}

static int logs_open(struct runtime *runtime, const char *command)
{
	const bool has_debug_log = given.debug_log && given.debug_log[0];
	const struct report_settings settings = {
	        .path = given.log && given.log[0] && strcmp(given.log, "/dev/stderr") != 0 ? given.log : NULL,
	        .as_json = TRY(CHOICE("log-format", given.log_format, "text", "json", "json-k8s")),
	        .debug = given.debug,
	        .debug_path = has_debug_log ? debug_path_expand(runtime, given.debug_log, command) : NULL,
	        .debug_as_json =
	                TRY(CHOICE("debug-log-format", given.debug_log_format, "text", "json", "json-k8s")),
	};
	TRY(report_open(&settings));
	for (uint32_t i = 0; i < given.ignored.count; i++)
		report(LEVEL_INFO, "--%s changes nothing in " RUNTIME_NAME, given.ignored.values[i]);
	return 0;
}

/* Engines run some commands with almost no environment, so the host's root does not look at it. */
static const char *root_default(struct runtime *runtime)
{
	const char *session_folder = getenv("XDG_RUNTIME_DIR");
	if (!caller_is_rootless())
		return "/run/" RUNTIME_NAME;
	if (session_folder && session_folder[0] == '/')
		return string_pool_printf(&runtime->pool, "%s/" RUNTIME_NAME, session_folder);
	if (access("/run", W_OK) == 0)
		return "/run/" RUNTIME_NAME;
	return string_pool_printf(&runtime->pool, "/tmp/" RUNTIME_NAME "-%u", geteuid());
}

static int sandbox_flags_apply(struct runtime *runtime)
{
	static const enum platform_kind platforms[] = {PLATFORM_FASTEST, PLATFORM_SECCOMP, PLATFORM_PTRACE,
	                                               PLATFORM_KVM};
	runtime->platform =
	        platforms[TRY(CHOICE("platform", given.platform, "systrap", "seccomp", "ptrace", "kvm"))];
	runtime->network = TRY(CHOICE("network", given.network, "sandbox", "host", "none"));
	runtime->overlay = TRY(CHOICE("overlay2", given.overlay, "none", "root:memory", "all:memory"));
	if (given.old_overlay)
		runtime->overlay = OVERLAY_ALL;
	runtime->shares_sockets = TRY(CHOICE("host-uds", given.host_sockets, "none", "open"));
	runtime->traces_syscalls = given.strace;
	runtime->debug = given.debug;
	runtime->resolver_file = given.resolver_file ? runtime_absolute(runtime, given.resolver_file) : NULL;
	for (uint32_t i = 0; i < given.allowed.count; i++) {
		const char *problem;
		if (network_list_add(&runtime->allowed, given.allowed.values[i], &problem) < 0)
			return REFUSE("--allow %s: %s", given.allowed.values[i], problem);
	}
	return 0;
}

int runtime_parse(struct runtime *runtime, char *const *words)
{
	/* The command line names the file, and then has the last word. */
	TRY(flags_parse(flags, words, NULL));
	given.allowed.count = 0;
	TRY(config_parse(runtime, given.config));
	const int taken = TRY(flags_parse(flags, words, &given.ignored));
	TRY(logs_open(runtime, words[taken] ? words[taken] : "none"));

	runtime->root_is_default = !given.root || !given.root[0];
	runtime->root =
	        runtime->root_is_default ? root_default(runtime) : runtime_absolute(runtime, given.root);
	runtime->uses_systemd = given.systemd;
	runtime->ignores_cgroups = given.ignore_cgroups;
	runtime->shows_version = given.version;
	const int rootless = TRY(CHOICE("rootless", given.rootless, "auto", "true", "false"));
	runtime->is_rootless = rootless == 0 ? caller_is_rootless() : rootless == 1;
	TRY(sandbox_flags_apply(runtime));
	return runtime->pool.failed ? REFUSE("out of memory") : taken;
}
