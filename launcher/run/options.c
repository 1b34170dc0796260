#include "launcher/run/options.h"

#include <stdlib.h>

#include "base/containers.h"
#include "launcher/run/environment.h"
#include "launcher/run/layout.h"

#define HOSTNAME "sentry"

/* The tag of an option that only stores its use, or sets a switch. */
#define FIELD(name) .tag = offsetof(struct run_settings, name)

static int mount_apply(void *settings, const struct option_use *use)
{
	struct run_settings *run = settings;
	if (run->mount_count == RUN_MAX_MOUNT_OPTIONS)
		return OPTION_REFUSE(use, "more than %d mounts; share a folder above them instead",
		                     RUN_MAX_MOUNT_OPTIONS);
	run->mounts[run->mount_count++] = use;
	return 0;
}

static int env_apply(void *settings, const struct option_use *use)
{
	struct run_settings *run = settings;
	TRY(environment_option_check(use));
	if (run->variable_count == RUN_MAX_VARIABLE_OPTIONS)
		return OPTION_REFUSE(use, "more than %d variables; set the rest from a script",
		                     RUN_MAX_VARIABLE_OPTIONS);
	run->variables[run->variable_count++] = use;
	return 0;
}

static int platform_apply(void *settings, const struct option_use *use)
{
	static const enum platform_kind kinds[] = {PLATFORM_SECCOMP, PLATFORM_PTRACE, PLATFORM_KVM};
	struct run_settings *run = settings;
	run->platform = kinds[TRY(option_choice(use))];
	return 0;
}

static int use_store(void *settings, const struct option_use *use)
{
	*(const struct option_use **)((char *)settings + use->option->tag) = use;
	return 0;
}

static int switch_set(void *settings, const struct option_use *use)
{
	*(bool *)((char *)settings + use->option->tag) = true;
	return 0;
}

static const struct option options[] = {
        {"policy", "FILE", "read options from a YAML file; flags add to it", use_store, FIELD(policy),
         .is_path = true, .is_flag_only = true, .heading = "Policy"},
        {"trust-policy", NULL, "accept a policy that lies in a writable mount", switch_set,
         FIELD(trusts_policy), .is_flag_only = true, .heading = "Policy"},

        {"ro", RUN_SHARE_FORM, "share a host folder or file, read-only", mount_apply, .tag = MOUNT_FLAG_RO,
         .repeats = true, .is_path = true},
        {"rw", RUN_SHARE_FORM, "share a host folder or file, writable", mount_apply, .tag = MOUNT_FLAG_RW,
         .repeats = true, .is_path = true},
        {"overlay", RUN_SHARE_FORM, "share a host folder, and throw away writes to it", mount_apply,
         .tag = MOUNT_FLAG_OVERLAY, .repeats = true, .is_path = true},
        {"tmpfs", "DEST", "add an empty folder in memory", mount_apply, .tag = MOUNT_FLAG_TMPFS,
         .repeats = true},
        {"rootfs", "DIR", "use DIR in place of the host's system folders", use_store, FIELD(rootfs),
         .is_path = true},

        {"workdir", "DIR", "start in this folder of the sandbox", use_store, FIELD(workdir),
         .heading = "The command"},
        {"env", "NAME[=VALUE]", "set a variable, or pass on the caller's", env_apply, .repeats = true,
         .hides_value = true, .heading = "The command"},
        {"user", "USER[:GROUP]", "run as this user, inside only; each is a name or a number", use_store,
         FIELD(user), .heading = "The command"},

        {"platform", "seccomp|ptrace|kvm", "how syscalls are caught (default: the fastest that works)",
         platform_apply, .heading = "The kernel"},
        {"no-rewrite", NULL,
         "never rewrite hot syscall sites in the command's code; slower, for programs that "
         "check their own code",
         switch_set, FIELD(no_rewrite), .heading = "The kernel"},
        {"strace", NULL, "print each syscall on stderr", switch_set, FIELD(strace), .heading = "The kernel"},
        {"verbose", NULL, "say when the command asks for something unsupported", switch_set, FIELD(verbose),
         .heading = "The kernel"},
};

/* The caller keeps its own HOME and USER; another user gets those of its account. */
static int user_choose(const struct run_settings *run, const struct draft *draft, struct account *out)
{
	const struct account caller = account_of_caller(draft->pool);
	struct account user = caller;
	if (run->user)
		TRY(account_parse(run->user, draft->rootfs ? draft->rootfs : "/", &user));

	if (user.user_id == caller.user_id) {
		const char *name = getenv("USER");
		const char *home = getenv("HOME");
		user.name = name ? name : user.name;
		user.home = home ? home : user.home;
	}
	user.home = layout_choose_home(draft->pool, user.home, user);
	*out = user;
	return 0;
}

static int run_finish(void *settings, struct draft *draft)
{
	const struct run_settings *run = settings;
	struct account user;
	TRY(layout_find_root(run, draft));
	TRY(user_choose(run, draft, &user));
	draft->home = user.home;
	TRY(layout_build(run, user, draft));
	TRY(environment_build(run, user, draft));

	struct description *description = draft->description;
	description->platform = run->platform;
	description->trace_syscalls = run->strace;
	description->verbose = run->verbose;
	description->no_rewrite = run->no_rewrite;
	description->container.hostname = HOSTNAME;
	description->process.user_id = user.user_id;
	description->process.group_id = user.group_id;
	return 0;
}

const struct option_group run_options = {"Files", options, ARRAY_SIZE(options), sizeof(struct run_settings),
                                         .finish = run_finish};
