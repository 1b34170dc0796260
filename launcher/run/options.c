#include "launcher/run/options.h"

#include <string.h>

#include "base/containers.h"
#include "launcher/refuse.h"
#include "launcher/usage.h"

struct option {
	const char *name;
	const char *value_form; /* NULL if it takes none */
	int (*apply)(struct run_options *options, const struct option *option, const char *value);
	enum mount_flag mount_flag;
};

static int mount_apply(struct run_options *options, const struct option *option, const char *value)
{
	if (options->mount_count == RUN_MAX_MOUNT_OPTIONS)
		return REFUSE("more than %d mounts; share a folder above them instead",
		              RUN_MAX_MOUNT_OPTIONS);
	options->mounts[options->mount_count++] =
	        (struct mount_option){option->mount_flag, option->name, value};
	return 0;
}

static int env_apply(struct run_options *options, UNUSED const struct option *option, const char *value)
{
	if (value[0] == '=')
		return REFUSE("--env %s: the name is empty; use --env NAME[=VALUE]", value);
	if (options->variable_count == RUN_MAX_VARIABLE_OPTIONS)
		return REFUSE("more than %d --env options; set the rest from a script",
		              RUN_MAX_VARIABLE_OPTIONS);
	options->variables[options->variable_count++] = value;
	return 0;
}

static int rootfs_apply(struct run_options *options, UNUSED const struct option *option, const char *value)
{
	options->rootfs = value;
	return 0;
}

static int workdir_apply(struct run_options *options, UNUSED const struct option *option, const char *value)
{
	options->workdir = value;
	return 0;
}

static int user_apply(struct run_options *options, UNUSED const struct option *option, const char *value)
{
	options->user = value;
	return 0;
}

static int platform_apply(struct run_options *options, UNUSED const struct option *option, const char *value)
{
	if (strcmp(value, "seccomp") == 0)
		options->platform = PLATFORM_SECCOMP;
	else if (strcmp(value, "ptrace") == 0)
		options->platform = PLATFORM_PTRACE;
	else
		return REFUSE("--platform %s: no such platform; use seccomp or ptrace", value);
	return 0;
}

static int strace_apply(struct run_options *options, UNUSED const struct option *option,
                        UNUSED const char *value)
{
	options->strace = true;
	return 0;
}

static int verbose_apply(struct run_options *options, UNUSED const struct option *option,
                         UNUSED const char *value)
{
	options->verbose = true;
	return 0;
}

static int no_rewrite_apply(struct run_options *options, UNUSED const struct option *option,
                            UNUSED const char *value)
{
	options->no_rewrite = true;
	return 0;
}

static const struct option known_options[] = {
        {"--ro", "PATH[:DEST]", mount_apply, MOUNT_FLAG_RO},
        {"--rw", "PATH[:DEST]", mount_apply, MOUNT_FLAG_RW},
        {"--overlay", "PATH[:DEST]", mount_apply, MOUNT_FLAG_OVERLAY},
        {"--tmpfs", "DEST", mount_apply, MOUNT_FLAG_TMPFS},
        {"--rootfs", "DIR", .apply = rootfs_apply},
        {"--workdir", "DIR", .apply = workdir_apply},
        {"--env", "NAME[=VALUE]", .apply = env_apply},
        {"--user", "NAME|UID[:GID]", .apply = user_apply},
        {"--platform", "seccomp|ptrace", .apply = platform_apply},
        {"--strace", .apply = strace_apply},
        {"--verbose", .apply = verbose_apply},
        {"--no-rewrite", .apply = no_rewrite_apply},
};

static const struct option *option_find(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_options); i++)
		if (strlen(known_options[i].name) == length &&
		    memcmp(known_options[i].name, name, length) == 0)
			return &known_options[i];
	return NULL;
}

/* Returns the number of words that the option took. */
static int option_parse(char **words, struct run_options *options)
{
	const size_t name_length = strcspn(words[0], "=");
	const bool value_is_attached = words[0][name_length] == '=';
	const struct option *option = option_find(words[0], name_length);
	if (!option)
		return REFUSE("unknown option %.*s; 'sentry --help' lists the options", (int)name_length,
		              words[0]);

	if (!option->value_form) {
		if (value_is_attached)
			return REFUSE("%s takes no value; remove '%s'", option->name, words[0] + name_length);
		TRY(option->apply(options, option, NULL));
		return 1;
	}

	const char *value = value_is_attached ? words[0] + name_length + 1 : words[1];
	if (!value || !value[0] || (!value_is_attached && strncmp(value, "--", 2) == 0))
		return REFUSE("%s needs a value; use %s %s", option->name, option->name, option->value_form);
	TRY(option->apply(options, option, value));
	return value_is_attached ? 1 : 2;
}

int run_options_parse(char **arguments, struct run_options *options)
{
	while (arguments[0] && arguments[0][0] == '-') {
		if (strcmp(arguments[0], "--") == 0) {
			arguments++;
			break;
		}
		if (usage_is_asked_for(arguments[0])) {
			options->help = true;
			return 0;
		}
		arguments += TRY(option_parse(arguments, options));
	}

	if (!arguments[0])
		return REFUSE("no command given; use 'sentry run [OPTIONS] [--] COMMAND [ARG...]'");
	options->command = arguments;
	return 0;
}
