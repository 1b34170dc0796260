#include "runsc-compat/spec/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/math.h"
#include "launcher/refuse.h"
#include "syscall-table/table.h"

#define MAX_CONDITIONS 64
/* libseccomp takes time that grows faster than the number of rules. */
#define MAX_RULES 4096
#define OPTIMISE_AS_TREE 2

const char *const seccomp_action_names[SECCOMP_ACTION_NAME_COUNT] = {
        "SCMP_ACT_ALLOW",       "SCMP_ACT_ERRNO", "SCMP_ACT_KILL",  "SCMP_ACT_KILL_PROCESS",
        "SCMP_ACT_KILL_THREAD", "SCMP_ACT_LOG",   "SCMP_ACT_TRACE", "SCMP_ACT_TRAP",
};
static const uint32_t actions[SECCOMP_ACTION_NAME_COUNT] = {
        SECCOMP_RET_ALLOW,       SECCOMP_RET_ERRNO, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_KILL_PROCESS,
        SECCOMP_RET_KILL_THREAD, SECCOMP_RET_LOG,   SECCOMP_RET_TRACE,       SECCOMP_RET_TRAP,
};

/* In the order of enum scmp_compare. */
const char *const seccomp_operator_names[SECCOMP_OPERATOR_NAME_COUNT] = {
        "SCMP_CMP_NE", "SCMP_CMP_LT", "SCMP_CMP_LE",        "SCMP_CMP_EQ",
        "SCMP_CMP_GE", "SCMP_CMP_GT", "SCMP_CMP_MASKED_EQ",
};

/* None changes what is allowed. */
const char *const seccomp_flag_names[SECCOMP_FLAG_NAME_COUNT] = {
        "SECCOMP_FILTER_FLAG_TSYNC",
        "SECCOMP_FILTER_FLAG_SPEC_ALLOW",
        "SECCOMP_FILTER_FLAG_LOG",
};

struct profile {
	scmp_filter_ctx filter;
	uint32_t default_action;
	int newest_syscall; /* the highest number that a rule names */
	uint32_t rule_count;
};

struct rule {
	struct profile *profile;
	uint32_t action;
	struct scmp_arg_cmp conditions[MAX_CONDITIONS];
	uint32_t condition_count;
	uint32_t arguments_seen;
	bool are_alternatives; /* runtimes take conditions that repeat an argument as a rule each */
};

static void profile_cleanup(struct profile *profile)
{
	if (profile->filter)
		seccomp_release(profile->filter);
}

static int action_read(const struct field *object, const char *key, const char *errno_key, uint32_t *out)
{
	const char *name = "";
	TRY(member_string(object, key, &name));
	if (strcmp(name, "SCMP_ACT_NOTIFY") == 0)
		return member_forbid(object, key, "SCMP_ACT_NOTIFY would hand a workload's call to the host");
	const uint32_t action =
	        actions[TRY(member_choice(object, key, seccomp_action_names, SECCOMP_ACTION_NAME_COUNT))];

	const struct field errno_field = field_member(object, errno_key);
	uint32_t number = EPERM;
	TRY(field_u32(&errno_field, &number));
	if (number > SECCOMP_RET_DATA)
		return FIELD_REFUSE(&errno_field, "expected a number from 0 to %u", SECCOMP_RET_DATA);
	*out = action | (action == SECCOMP_RET_ERRNO || action == SECCOMP_RET_TRACE ? number : 0);
	return 0;
}

static int condition_read(const struct field *field, void *context)
{
	struct rule *rule = context;
	if (rule->condition_count == MAX_CONDITIONS)
		return FIELD_REFUSE(field, "a rule has at most %d conditions", MAX_CONDITIONS);
	struct scmp_arg_cmp *condition = &rule->conditions[rule->condition_count++];
	condition->op = SCMP_CMP_NE +
	                TRY(member_choice(field, "op", seccomp_operator_names, SECCOMP_OPERATOR_NAME_COUNT));
	TRY(member_u32(field, "index", &condition->arg));
	TRY(member_u64(field, "value", &condition->datum_a));
	TRY(member_u64(field, "valueTwo", &condition->datum_b));
	if (condition->arg >= SYSCALL_MAX_ARGUMENTS)
		return FIELD_REFUSE(field, "index must be below %d", SYSCALL_MAX_ARGUMENTS);
	rule->are_alternatives |= rule->arguments_seen & 1U << condition->arg;
	rule->arguments_seen |= 1U << condition->arg;
	return 0;
}

/* By the Sentry's own table, so that every call that it has can be denied, whatever libseccomp knows. */
static int syscall_find(const char *name)
{
	for (size_t number = 0; number < syscall_row_count; number++)
		if (syscall_rows[number].name && strcmp(syscall_rows[number].name, name) == 0)
			return number;
	return -ENOENT;
}

static int rule_add(const struct field *field, void *context)
{
	const struct rule *rule = context;
	struct profile *profile = rule->profile;
	const char *name = "";
	TRY(field_string(field, &name));
	const int number = syscall_find(name);
	if (number < 0)
		return 0;
	profile->newest_syscall = MAX(profile->newest_syscall, number);
	if (rule->action == profile->default_action)
		return 0;

	const uint32_t count = rule->are_alternatives ? rule->condition_count : 1;
	for (uint32_t i = 0; i < count; i++) {
		if (++profile->rule_count > MAX_RULES)
			return FIELD_REFUSE(field, "a profile has at most %d rules", MAX_RULES);
		const int error = seccomp_rule_add_array(profile->filter, rule->action, number,
		                                         rule->are_alternatives ? 1 : rule->condition_count,
		                                         &rule->conditions[i]);
		if (error < 0)
			return FIELD_REFUSE(field, "cannot add the rule for %s: %s", name,
			                    error == -EEXIST ? "it contradicts an earlier one"
			                                     : error_text(error));
	}
	return 0;
}

static int rule_read(const struct field *field, void *profile)
{
	struct rule rule = {.profile = profile};
	TRY(member_require(field, "names"));
	TRY(action_read(field, "action", "errnoRet", &rule.action));
	TRY(member_each_object(field, "args", condition_read, &rule));
	return member_each(field, "names", rule_add, &rule);
}

static int flag_check(const struct field *field, UNUSED void *context)
{
	return field_choice(field, seccomp_flag_names, SECCOMP_FLAG_NAME_COUNT);
}

/* The Sentry runs no call of another ABI, so a profile needs no rules for one. */
static int filter_new(const struct field *field, struct profile *profile)
{
	struct string_list architectures = {0};
	TRY(member_strings(field, "architectures", &architectures));
	TRY(member_each(field, "flags", flag_check, NULL));
	TRY(action_read(field, "defaultAction", "defaultErrnoRet", &profile->default_action));

	/* Left to itself, libseccomp would ask the host which actions there are. */
	IGNORE(seccomp_api_set(3));
	profile->filter = seccomp_init(profile->default_action);
	const uint32_t foreign = architectures.count > 1 ? SCMP_ACT_ERRNO(ENOSYS) : SCMP_ACT_KILL_THREAD;
	if (!profile->filter || seccomp_attr_set(profile->filter, SCMP_FLTATR_ACT_BADARCH, foreign) < 0 ||
	    seccomp_attr_set(profile->filter, SCMP_FLTATR_CTL_OPTIMIZE, OPTIMISE_AS_TREE) < 0)
		return FIELD_REFUSE(field, "libseccomp refuses its default action");
	return 0;
}

/* A call that is newer than the profile fails with ENOSYS if it is denied, so that programs fall back. */
static int program_export(const struct field *field, const struct profile *profile, struct bytes *out)
{
	const struct sock_filter preamble[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, profile->newest_syscall, 0, 1),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
	};
	const uint32_t action = profile->default_action & SECCOMP_RET_ACTION_FULL;
	const bool denies =
	        action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_TRACE;
	const size_t preamble_bytes = denies && profile->newest_syscall >= 0 ? sizeof preamble : 0;

	OWNED(host_fd) file = {host_memfd_new("seccomp", 0)};
	const int error = file.number < 0 ? file.number : seccomp_export_bpf(profile->filter, file.number);
	if (error < 0)
		return FIELD_REFUSE(field, "cannot be compiled: %s", error_text(error));
	const off_t length = lseek(file.number, 0, SEEK_END);
	if (length <= 0 || preamble_bytes + length > BPF_MAXINSNS * sizeof(struct sock_filter))
		return FIELD_REFUSE(field, "needs more than Linux's %d instructions", BPF_MAXINSNS);

	uint8_t *program = document_array(field->document, preamble_bytes + length, 1);
	if (!program || pread(file.number, program + preamble_bytes, length, 0) != length)
		return REFUSE("out of memory");
	memcpy(program, preamble, preamble_bytes);
	*out = (struct bytes){program, preamble_bytes + length};
	return 0;
}

int seccomp_profile_compile(struct document *document, struct bytes *out)
{
	const struct field top = field_top(document);
	struct field system;
	struct field field;
	TRY(member_object(&top, "linux", &system));
	TRY(member_object(&system, "seccomp", &field));
	if (!member_is_set(&field, "defaultAction") && !member_is_set(&field, "syscalls")) {
		*out = (struct bytes){0};
		return 0;
	}

	OWNED(profile) profile = {.newest_syscall = -1};
	TRY(filter_new(&field, &profile));
	TRY(member_each_object(&field, "syscalls", rule_read, &profile));
	return program_export(&field, &profile, out);
}
