/* The ioctls that every terminal has. */
#include <string.h>

#include "base/log.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/security/cred.h"
#include "sentry/tty/internal.h"

#define LINE_DISCIPLINE_TTY 0
#define LOW_HALF 0xffffU

struct request {
	struct task *task;
	struct tty *tty;
	bool by_master;
	guest_addr argument;
};

static int check_may_change(const struct request *request)
{
	return tty_check_foreground(request->task, request->tty, LX_SIGTTOU);
}

static int reply(const struct request *request, int32_t value)
{
	return copy_out(request->task, request->argument, &value, sizeof value);
}

static uint32_t speed_of_code(uint32_t code, uint32_t other_speed)
{
	static const uint32_t low[] = {0,   50,   75,   110,  134,  150,  200,   300,
	                               600, 1200, 1800, 2400, 4800, 9600, 19200, 38400};
	static const uint32_t high[] = {0,       57600,   115200,  230400,  460800,  500000,
	                                576000,  921600,  1000000, 1152000, 1500000, 2000000,
	                                2500000, 3000000, 3500000, 4000000};
	if (code == LX_BOTHER)
		return other_speed;
	return code & LX_BOTHER ? high[code & ~LX_BOTHER] : low[code];
}

static int keep_locked_settings(struct tty *tty, struct lx_termios2 *settings)
{
	const struct lx_termios2 *locked = &tty->locked;
	struct lx_termios2 old;
	TRY(tty->driver->get_settings(tty, &old));
	settings->input_flags ^= (settings->input_flags ^ old.input_flags) & locked->input_flags;
	settings->output_flags ^= (settings->output_flags ^ old.output_flags) & locked->output_flags;
	settings->control_flags ^= (settings->control_flags ^ old.control_flags) & locked->control_flags;
	settings->local_flags ^= (settings->local_flags ^ old.local_flags) & locked->local_flags;
	if (locked->line)
		settings->line = old.line;
	for (size_t i = 0; i < sizeof old.characters; i++)
		if (locked->characters[i])
			settings->characters[i] = old.characters[i];
	return 0;
}

static int lock_settings(const struct request *request)
{
	const struct cred *cred = request->task->cred;
	if (!cred_capable(cred, LX_CAP_SYS_ADMIN) && !cred_capable(cred, LX_CAP_CHECKPOINT_RESTORE))
		return -EPERM;
	struct lx_termios2 locked = {0};
	TRY(copy_in(request->task, &locked, request->argument, LX_TERMIOS_SIZE));
	request->tty->locked = locked;
	return 0;
}

static int store_settings(const struct request *request, struct lx_termios2 *settings, enum tty_change when)
{
	TRY(keep_locked_settings(request->tty, settings));
	const uint32_t input_code = settings->control_flags >> LX_IBSHIFT & LX_CBAUD;
	settings->output_speed = speed_of_code(settings->control_flags & LX_CBAUD, settings->output_speed);
	settings->input_speed =
	        input_code ? speed_of_code(input_code, settings->input_speed) : settings->output_speed;
	return request->tty->driver->set_settings(request->tty, settings, when);
}

static int get_termios(const struct request *request, size_t size)
{
	struct lx_termios2 settings;
	TRY(request->tty->driver->get_settings(request->tty, &settings));
	return copy_out(request->task, request->argument, &settings, size);
}

static int set_termios(const struct request *request, size_t size, enum tty_change when)
{
	TRY(check_may_change(request));
	struct lx_termios2 settings;
	TRY(request->tty->driver->get_settings(request->tty, &settings));
	TRY(copy_in(request->task, &settings, request->argument, size));
	return store_settings(request, &settings, when);
}

static int get_termio(const struct request *request)
{
	struct lx_termios2 settings;
	TRY(request->tty->driver->get_settings(request->tty, &settings));
	struct lx_termio termio = {
	        .input_flags = settings.input_flags,
	        .output_flags = settings.output_flags,
	        .control_flags = settings.control_flags,
	        .local_flags = settings.local_flags,
	        .line = settings.line,
	};
	memcpy(termio.characters, settings.characters, sizeof termio.characters);
	return copy_out(request->task, request->argument, &termio, sizeof termio);
}

static int set_termio(const struct request *request, enum tty_change when)
{
	TRY(check_may_change(request));
	struct lx_termio termio;
	TRY(copy_in(request->task, &termio, request->argument, sizeof termio));
	struct lx_termios2 settings;
	TRY(request->tty->driver->get_settings(request->tty, &settings));
	settings.input_flags = (settings.input_flags & ~LOW_HALF) | termio.input_flags;
	settings.output_flags = (settings.output_flags & ~LOW_HALF) | termio.output_flags;
	settings.control_flags = (settings.control_flags & ~LOW_HALF) | termio.control_flags;
	settings.local_flags = (settings.local_flags & ~LOW_HALF) | termio.local_flags;
	settings.line = termio.line;
	memcpy(settings.characters, termio.characters, sizeof termio.characters);
	return store_settings(request, &settings, when);
}

static int get_size(const struct request *request)
{
	struct lx_winsize size;
	TRY(request->tty->driver->get_size(request->tty, &size));
	return copy_out(request->task, request->argument, &size, sizeof size);
}

static int set_size(const struct request *request)
{
	struct lx_winsize size;
	TRY(copy_in(request->task, &size, request->argument, sizeof size));
	return request->tty->driver->set_size(request->tty, &size);
}

static int control(const struct request *request, uint32_t command, uint64_t argument, uint32_t highest)
{
	TRY(check_may_change(request));
	return argument > highest ? -EINVAL : request->tty->driver->control(request->tty, command, argument);
}

static int get_job_id(const struct request *request, uint32_t command)
{
	const struct tty *tty = request->tty;
	if (!request->by_master && tty_controlling(request->task) != tty)
		return -ENOTTY;
	if (command == LX_TIOCGSID && (!tty->session || tty->session_hung_up))
		return -ENOTTY;
	return reply(request,
	             pid_number(request->task, command == LX_TIOCGSID ? tty->session : tty->foreground));
}

static int set_foreground(const struct request *request)
{
	const int allowed = check_may_change(request);
	TRY(allowed == -EIO ? -ENOTTY : allowed);
	int32_t group;
	TRY(copy_in(request->task, &group, request->argument, sizeof group));
	return tty_set_foreground(request->task, request->tty, group);
}

static int set_discipline(const struct request *request)
{
	TRY(check_may_change(request));
	int32_t discipline;
	TRY(copy_in(request->task, &discipline, request->argument, sizeof discipline));
	if (discipline == LINE_DISCIPLINE_TTY)
		return 0;
	LOG_UNSUPPORTED("line discipline %d", discipline);
	return -EINVAL;
}

static long settings_ioctl(const struct request *request, uint32_t command)
{
	switch (command) {
	case LX_TCGETS:
		return get_termios(request, LX_TERMIOS_SIZE);
	case LX_TCGETS2:
		return get_termios(request, sizeof(struct lx_termios2));
	case LX_TCGETA:
		return get_termio(request);
	case LX_TCSETS ... LX_TCSETSF:
		return set_termios(request, LX_TERMIOS_SIZE, command - LX_TCSETS);
	case LX_TCSETS2 ... LX_TCSETSF2:
		return set_termios(request, sizeof(struct lx_termios2), command - LX_TCSETS2);
	case LX_TCSETA ... LX_TCSETAF:
		return set_termio(request, command - LX_TCSETA);
	case LX_TIOCGLCKTRMIOS:
		return copy_out(request->task, request->argument, &request->tty->locked, LX_TERMIOS_SIZE);
	case LX_TIOCSLCKTRMIOS:
		return lock_settings(request);
	case LX_TIOCGWINSZ:
		return get_size(request);
	case LX_TIOCSWINSZ:
		return set_size(request);
	case LX_TIOCGETD:
		return reply(request, LINE_DISCIPLINE_TTY);
	case LX_TIOCSETD:
		return set_discipline(request);
	case LX_TIOCEXCL:
	case LX_TIOCNXCL:
		request->tty->is_exclusive = command == LX_TIOCEXCL;
		return 0;
	case LX_TIOCGEXCL:
		return reply(request, request->tty->is_exclusive);
	case LX_TIOCGDEV:
		return reply(request, request->tty->device_number);
	default:
		return -ENOTTY;
	}
}

long tty_ioctl(struct task *task, struct tty *tty, bool by_master, uint32_t command, guest_addr argument)
{
	const struct request request = {task, tty, by_master, argument};
	switch (command) {
	case LX_TCFLSH:
		return control(&request, command, argument.value, LX_TCIOFLUSH);
	case LX_TCXONC:
		return control(&request, command, argument.value, LX_TCION);
	case LX_TCSBRK:
		return control(&request, command, argument.value != 0, 1);
	case LX_TCSBRKP:
		return control(&request, LX_TCSBRK, 0, 1);
	case LX_TIOCSBRK:
	case LX_TIOCCBRK: /* no terminal here has a line to hold low, so these only drain */
		return control(&request, LX_TCSBRK, 1, 1);
	case LX_TIOCINQ:
	case LX_TIOCOUTQ:
		return reply(&request, TRY(tty->driver->control(tty, command, 0)));
	case LX_TIOCSCTTY:
		return tty_take_control(task, tty, argument.value == 1);
	case LX_TIOCNOTTY:
		return tty_give_up_control(task, tty);
	case LX_TIOCGPGRP:
	case LX_TIOCGSID:
		return get_job_id(&request, command);
	case LX_TIOCSPGRP:
		return set_foreground(&request);
	case LX_TIOCVHANGUP:
		if (!cred_capable(task->cred, LX_CAP_SYS_ADMIN))
			return -EPERM;
		tty_hang_up(tty);
		return 0;
	case LX_TIOCSTI: /* as with dev.tty.legacy_tiocsti=0: faked input could type into the caller's shell
	                  */
		LOG_UNSUPPORTED("TIOCSTI");
		return -EIO;
	default:
		return settings_ioctl(&request, command);
	}
}
