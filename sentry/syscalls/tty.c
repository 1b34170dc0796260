/* vhangup. */
#include "sentry/kernel/task.h"
#include "sentry/security/cred.h"
#include "sentry/tty/internal.h"
#include "syscall-table/handlers.h"

long sys_vhangup(struct task *task)
{
	if (!cred_capable(task->cred, LX_CAP_SYS_TTY_CONFIG))
		return -EPERM;
	struct tty *tty = tty_controlling(task);
	if (tty)
		tty_hang_up(tty);
	return 0;
}
