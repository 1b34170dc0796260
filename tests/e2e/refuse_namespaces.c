/* refuse_namespaces COMMAND [ARG...]: runs it where new namespaces are refused, as in a stock container. */
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <unistd.h>

static const unsigned long namespace_flags[] = {CLONE_NEWUSER, CLONE_NEWNS,  CLONE_NEWPID,   CLONE_NEWNET,
                                                CLONE_NEWIPC,  CLONE_NEWUTS, CLONE_NEWCGROUP};

static int filter_load(scmp_filter_ctx filter)
{
	/* Its flags are in memory, where a filter cannot see them. Programs fall back to clone. */
	int error = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
	for (size_t i = 0; !error && i < sizeof namespace_flags / sizeof namespace_flags[0]; i++) {
		const struct scmp_arg_cmp has_flag =
		        SCMP_A0(SCMP_CMP_MASKED_EQ, namespace_flags[i], namespace_flags[i]);
		error = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, has_flag);
		if (!error)
			error = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 1,
			                         has_flag);
	}
	return error ? error : seccomp_load(filter);
}

int main(int count, char **arguments)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (count < 2 || !filter || filter_load(filter) != 0 || unshare(CLONE_NEWUSER) == 0) {
		fputs("refuse_namespaces: no command, or the filter does not work\n", stderr);
		return 1;
	}
	execv(arguments[1], arguments + 1);
	perror(arguments[1]);
	return 1;
}
