/* A siginfo in the workload's memory, where it is padded with zeros. */
#include "sentry/mm/copy.h"
#include "sentry/signal/delivery.h"

int siginfo_copy_in(struct task *task, guest_addr address, struct lx_siginfo *out)
{
	return copy_in(task, out, address, sizeof *out);
}

int siginfo_copy_out(struct task *task, guest_addr address, const struct lx_siginfo *info)
{
	const struct lx_padded_siginfo padded = {.info = *info};
	return copy_out(task, address, &padded, sizeof padded);
}
