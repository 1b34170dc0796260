/* The commands. Each takes the words after its name, and returns an exit status or an explained failure. */
#pragma once

#include "runsc-compat/cli/runtime.h"
#include "runsc-compat/state/container.h"

struct command;

struct invocation {
	struct runtime *runtime;
	const struct command *command;
	char **words; /* it ends with a NULL */
};

struct command {
	const char *name;
	const char *operands; /* as the help shows them */
	const char *summary;
	int (*run)(struct invocation *invocation);
	unsigned fewest_operands;
	unsigned most_operands; /* with OPERANDS_ANY, flags end at the first of them */
};

#define OPERANDS_ANY UINT32_MAX
/* What `exec` fails with, so that it differs from most programs' failures. */
#define EXIT_EXEC_FAILURE 255

/* Leaves the operands in `words`. `flags` may be NULL. Prints the help and fails with FLAGS_HELP if asked. */
MUST_CHECK int invocation_parse(struct invocation *invocation, const struct flag *flags);
/* The same, and opens the container that the first operand names. */
MUST_CHECK int invocation_open(struct invocation *invocation, const struct flag *flags,
                               struct container *container);
/* Returns whether --format asks for JSON. */
MUST_CHECK int format_parse(const char *format);
/* Explains why container_request failed. */
MUST_CHECK int request_refuse(int error);

int create_command(struct invocation *invocation);
int run_command(struct invocation *invocation);
int do_command(struct invocation *invocation);
int start_command(struct invocation *invocation);
int kill_command(struct invocation *invocation);
int pause_command(struct invocation *invocation);
int resume_command(struct invocation *invocation);
int delete_command(struct invocation *invocation);
int wait_command(struct invocation *invocation);
int exec_command(struct invocation *invocation);
int state_command(struct invocation *invocation);
int list_command(struct invocation *invocation);
int ps_command(struct invocation *invocation);
int update_command(struct invocation *invocation);
int events_command(struct invocation *invocation);
int spec_command(struct invocation *invocation);
int features_command(struct invocation *invocation);
