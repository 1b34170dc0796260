#include "base/filter.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "base/host.h"

int filter_install(struct filter_program program, unsigned flags)
{
	const struct sock_fprog loaded = {program.length, (struct sock_filter *)program.instructions};
	TRY(host_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1));
	return host_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &loaded);
}
