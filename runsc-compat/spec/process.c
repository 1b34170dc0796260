#include "runsc-compat/spec/process.h"

#include <string.h>
#include <sys/stat.h>

#include "abi/resource.h"
#include "launcher/refuse.h"
#include "runsc-compat/spec/labels.h"

#define OOM_SCORE_LARGEST 1000
#define ENVIRONMENT_MAX_VARIABLES 65536

const char *const capability_names[CAPABILITY_NAME_COUNT] = {
        "CAP_CHOWN",
        "CAP_DAC_OVERRIDE",
        "CAP_DAC_READ_SEARCH",
        "CAP_FOWNER",
        "CAP_FSETID",
        "CAP_KILL",
        "CAP_SETGID",
        "CAP_SETUID",
        "CAP_SETPCAP",
        "CAP_LINUX_IMMUTABLE",
        "CAP_NET_BIND_SERVICE",
        "CAP_NET_BROADCAST",
        "CAP_NET_ADMIN",
        "CAP_NET_RAW",
        "CAP_IPC_LOCK",
        "CAP_IPC_OWNER",
        "CAP_SYS_MODULE",
        "CAP_SYS_RAWIO",
        "CAP_SYS_CHROOT",
        "CAP_SYS_PTRACE",
        "CAP_SYS_PACCT",
        "CAP_SYS_ADMIN",
        "CAP_SYS_BOOT",
        "CAP_SYS_NICE",
        "CAP_SYS_RESOURCE",
        "CAP_SYS_TIME",
        "CAP_SYS_TTY_CONFIG",
        "CAP_MKNOD",
        "CAP_LEASE",
        "CAP_AUDIT_WRITE",
        "CAP_AUDIT_CONTROL",
        "CAP_SETFCAP",
        "CAP_MAC_OVERRIDE",
        "CAP_MAC_ADMIN",
        "CAP_SYSLOG",
        "CAP_WAKE_ALARM",
        "CAP_BLOCK_SUSPEND",
        "CAP_AUDIT_READ",
        "CAP_PERFMON",
        "CAP_BPF",
        "CAP_CHECKPOINT_RESTORE",
};

static const char *const resource_names[LX_RLIMIT_COUNT] = {
        "RLIMIT_CPU",      "RLIMIT_FSIZE", "RLIMIT_DATA",   "RLIMIT_STACK",
        "RLIMIT_CORE",     "RLIMIT_RSS",   "RLIMIT_NPROC",  "RLIMIT_NOFILE",
        "RLIMIT_MEMLOCK",  "RLIMIT_AS",    "RLIMIT_LOCKS",  "RLIMIT_SIGPENDING",
        "RLIMIT_MSGQUEUE", "RLIMIT_NICE",  "RLIMIT_RTPRIO", "RLIMIT_RTTIME",
};

int capability_find(const char *name)
{
	for (int number = 0; number < CAPABILITY_NAME_COUNT; number++)
		if (strcmp(capability_names[number], name) == 0)
			return number;
	return -ENOENT;
}

static int capability_add(const struct field *field, void *set)
{
	const char *name = "";
	TRY(field_string(field, &name));
	const int number = capability_find(name);
	if (number < 0)
		field_warn(field, "is not a known capability, and is not granted");
	else
		*(uint64_t *)set |= 1ULL << number;
	return 0;
}

static int capabilities_read(const struct field *process, struct capability_description *sets)
{
	struct field field;
	TRY(member_object(process, "capabilities", &field));
	sets->are_given = field.value != NULL;
	TRY(member_each(&field, "bounding", capability_add, &sets->bounding));
	TRY(member_each(&field, "effective", capability_add, &sets->effective));
	TRY(member_each(&field, "permitted", capability_add, &sets->permitted));
	TRY(member_each(&field, "inheritable", capability_add, &sets->inheritable));
	TRY(member_each(&field, "ambient", capability_add, &sets->ambient));
	if (sets->effective & ~sets->permitted)
		return FIELD_REFUSE(&field, "every effective capability must be permitted too");
	/* Linux would refuse the others, and common specs list some. */
	sets->ambient &= sets->permitted & sets->inheritable;
	return 0;
}

static int id_read(const struct field *field, uint32_t *id)
{
	TRY(field_u32(field, id));
	return *id == UINT32_MAX ? FIELD_REFUSE(field, "%u is not a valid id", *id) : 0;
}

static int group_add(const struct field *field, void *context)
{
	struct process_description *process = context;
	if (field->index >= PROCESS_MAX_GROUPS)
		return FIELD_REFUSE(field, "a process has at most %d groups", PROCESS_MAX_GROUPS);
	if (!process->groups)
		process->groups =
		        document_array(field->document, json_object_array_length(field->parent->value),
		                       sizeof *process->groups);
	if (!process->groups)
		return REFUSE("out of memory");
	return id_read(field, &process->groups[process->group_count++]);
}

static int user_read(const struct field *field, struct process_description *process)
{
	struct field user;
	TRY(member_object(field, "user", &user));
	const struct field user_id = field_member(&user, "uid");
	const struct field group_id = field_member(&user, "gid");
	TRY(id_read(&user_id, &process->user_id));
	TRY(id_read(&group_id, &process->group_id));
	TRY(member_each(&user, "additionalGids", group_add, process));
	TRY(member_u32(&user, "umask", &process->umask));
	process->umask &= ACCESSPERMS;
	return 0;
}

static int resource_limit_read(const struct field *field, void *context)
{
	struct process_description *process = context;
	const int resource = TRY(member_choice(field, "type", resource_names, LX_RLIMIT_COUNT));
	struct host_resource_limit limit = {0};
	TRY(member_u64(field, "soft", &limit.soft));
	TRY(member_u64(field, "hard", &limit.hard));
	if (limit.soft > limit.hard)
		return FIELD_REFUSE(field, "the soft limit is above the hard one");
	process->resource_limits[resource] = limit;
	process->given_resource_limits |= 1U << resource;
	return 0;
}

bool variable_is_valid(const char *variable)
{
	return variable[0] != '=' && strchr(variable, '=');
}

int environment_merge(struct document *document, struct string_list *environment, struct string_list more)
{
	const size_t most = (size_t)environment->count + more.count;
	if (most > ENVIRONMENT_MAX_VARIABLES)
		return REFUSE("process.env has more than %d variables", ENVIRONMENT_MAX_VARIABLES);
	struct string_list merged = {.strings = document_array(document, most + 1, sizeof *merged.strings)};
	if (!merged.strings)
		return REFUSE("out of memory");
	for (size_t i = 0; i < most; i++) {
		const char *variable = i < environment->count ? environment->strings[i]
		                                              : more.strings[i - environment->count];
		const size_t length = strcspn(variable, "=") + 1;
		uint32_t place = 0;
		while (place < merged.count && strncmp(merged.strings[place], variable, length) != 0)
			place++;
		merged.strings[place] = variable;
		merged.count += place == merged.count;
	}
	*environment = merged;
	return 0;
}

static int variable_check(const struct field *field, UNUSED void *context)
{
	const char *variable = "";
	TRY(field_string(field, &variable));
	return variable_is_valid(variable) ? 0 : FIELD_REFUSE(field, "expected NAME=VALUE");
}

static int command_read(const struct field *field, struct process_description *process)
{
	const struct field arguments = field_member(field, "args");
	TRY(member_strings(field, "args", &process->arguments));
	if (process->arguments.count == 0)
		return FIELD_REFUSE(&arguments, "must not be empty");
	TRY(member_each(field, "env", variable_check, NULL));
	struct string_list variables = {0};
	TRY(member_strings(field, "env", &variables));
	TRY(environment_merge(field->document, &process->environment, variables));
	return member_absolute_path(field, "cwd", &process->working_folder);
}

static int oom_score_read(const struct field *process, struct process_spec *spec)
{
	const struct field field = field_member(process, "oomScoreAdj");
	int64_t score = 0;
	TRY(member_i64(process, "oomScoreAdj", &score));
	if (score < -OOM_SCORE_LARGEST || score > OOM_SCORE_LARGEST)
		return FIELD_REFUSE(&field, "expected a number from -%d to %d", OOM_SCORE_LARGEST,
		                    OOM_SCORE_LARGEST);
	spec->oom_score_is_given = field.value != NULL;
	spec->description.oom_score_adjustment = score;
	return 0;
}

static int labels_check(const struct field *process)
{
	const struct field profile_field = field_member(process, "apparmorProfile");
	const struct field label_field = field_member(process, "selinuxLabel");
	const char *profile = "";
	const char *label = "";
	TRY(field_string(&profile_field, &profile));
	TRY(field_string(&label_field, &label));
	TRY(apparmor_profile_check(&profile_field, profile));
	return selinux_label_check(&label_field, label);
}

int process_spec_read(const struct field *process, struct process_spec *out)
{
	struct process_spec spec = {.description = {.finds_home = true,
	                                            .leads_session = true,
	                                            .umask_is_given = true,
	                                            .umask = S_IWGRP | S_IWOTH}};
	TRY(command_read(process, &spec.description));
	TRY(user_read(process, &spec.description));
	TRY(capabilities_read(process, &spec.description.capabilities));
	TRY(member_each_object(process, "rlimits", resource_limit_read, &spec.description));
	TRY(member_bool(process, "noNewPrivileges", &spec.description.no_new_privs));
	TRY(oom_score_read(process, &spec));

	struct field size;
	TRY(member_bool(process, "terminal", &spec.has_terminal));
	TRY(member_object(process, "consoleSize", &size));
	TRY(member_u32(&size, "height", &spec.console_rows));
	TRY(member_u32(&size, "width", &spec.console_columns));

	TRY(labels_check(process));
	member_ignore(process, "scheduler");
	member_ignore(process, "ioPriority");
	member_ignore(process, "execCPUAffinity");
	*out = spec;
	return 0;
}
