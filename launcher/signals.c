#include "launcher/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/host.h"
#include "sentry/boot/control.h"

#define BRIEF_CALL_US 20000

static const int forwarded_signals[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM,
                                        SIGUSR1, SIGUSR2, SIGWINCH, SIGTSTP};

static sigset_t signal_set_of(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

static bool signal_is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void interrupt_only(UNUSED int number)
{
}

int signals_capture(bool is_for_engine)
{
	sigset_t captured = signal_set_of(SIGCHLD);
	sigaddset(&captured, SIGCONT);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded_signals); i++)
		if (!signal_is_ignored(forwarded_signals[i]))
			sigaddset(&captured, forwarded_signals[i]);
	if (is_for_engine)
		sigfillset(&captured);
	sigprocmask(SIG_SETMASK, &captured, NULL);

	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* For signals_call_briefly. */
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt_only}, NULL);

	const int fd = signalfd(-1, &captured, SFD_NONBLOCK | SFD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static void signal_send(int control_socket, enum control_kind kind, uint32_t number)
{
	/* A Sentry that has gone, or reads nothing, loses the signal. */
	IGNORE(control_send(control_socket, (struct control_message){.kind = kind, .subject = number}));
}

static void signal_forward(const struct signalfd_siginfo *info, int control_socket)
{
	const uint32_t number = info->ssi_signo;
	const bool is_from_terminal = info->ssi_code == SI_KERNEL;
	const bool is_from_control_socket = info->ssi_code > 0 && !is_from_terminal;
	if (number == SIGCHLD || is_from_control_socket)
		return;

	/* Shells send these three to a whole job. */
	if (number == SIGCONT || number == SIGHUP || (number == SIGTSTP && !is_from_terminal))
		signal_send(control_socket, CONTROL_SIGNAL_JOB, number);
	else if (is_from_terminal || number == SIGWINCH)
		signal_send(control_socket, CONTROL_SIGNAL_FOREGROUND, number);
	else
		signal_send(control_socket, CONTROL_SIGNAL_COMMAND, number);
}

/* The command is the only member of the stand-in's job, as far as an engine knows. */
static void signal_forward_for_engine(const struct signalfd_siginfo *info, int control_socket)
{
	const uint32_t number = info->ssi_signo;
	const bool is_from_terminal = info->ssi_code == SI_KERNEL;
	const bool is_from_another_process = info->ssi_code <= 0 && info->ssi_pid != (uint32_t)getpid();
	if (is_from_terminal && number != SIGHUP && number != SIGCONT)
		signal_send(control_socket, CONTROL_SIGNAL_FOREGROUND, number);
	else if (is_from_terminal || is_from_another_process)
		signal_send(control_socket, CONTROL_SIGNAL_COMMAND, number);
}

void signals_forward(int signal_fd, int control_socket, bool is_for_engine)
{
	struct signalfd_siginfo info;
	while (read(signal_fd, &info, sizeof info) == sizeof info)
		(is_for_engine ? signal_forward_for_engine : signal_forward)(&info, control_socket);
}

int signals_take_fatal(int signal_fd)
{
	struct signalfd_siginfo info;
	while (read(signal_fd, &info, sizeof info) == sizeof info) {
		const int number = info.ssi_signo;
		if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM)
			return number;
	}
	return 0;
}

long signals_call_briefly(long number, int fd, uintptr_t first, uintptr_t second)
{
	const struct timeval patience = {.tv_usec = BRIEF_CALL_US};
	const sigset_t alarm = signal_set_of(SIGALRM);
	sigset_t earlier;
	sigprocmask(SIG_UNBLOCK, &alarm, &earlier);
	setitimer(ITIMER_REAL, &(struct itimerval){patience, patience}, NULL);
	const long result = host_call(number, fd, first, second);
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	sigprocmask(SIG_SETMASK, &earlier, NULL);
	return result;
}

void signals_release(int signal_fd)
{
	/* These were meant for a command that has ended, and must not replace its status. */
	struct signalfd_siginfo info;
	while (read(signal_fd, &info, sizeof info) == sizeof info)
		continue;

	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Sending a stop signal discards a pending SIGCONT, so one that is pending now came after it. */
static bool was_continued(void)
{
	sigset_t pending;
	return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

bool signals_stop_job(int stop_signal)
{
	if (signal_is_ignored(stop_signal))
		return false;

	/* Another thread may take the group's signal, and this one must not run on until it has. */
	const sigset_t stop = signal_set_of(stop_signal);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	raise(stop_signal);
	kill(0, stop_signal);
	sigprocmask(SIG_UNBLOCK, &stop, NULL);
	return was_continued();
}

/*
 * The socket is set to send SIGCONT, since a task inside may continue or kill the command. The stop is
 * pending before then, so that such a SIGCONT cancels it and is never missed.
 */
bool signals_stop_with_command(int control_socket)
{
	if (signal_is_ignored(SIGTSTP))
		return false;

	raise(SIGTSTP);
	fcntl(control_socket, F_SETOWN, getpid());
	fcntl(control_socket, F_SETSIG, SIGCONT);
	fcntl(control_socket, F_SETFL, O_ASYNC);

	const sigset_t stop = signal_set_of(SIGTSTP);
	struct pollfd news = {.fd = control_socket, .events = POLLIN};
	const bool has_news = poll(&news, 1, 0) > 0;
	if (has_news) {
		sigtimedwait(&stop, NULL, &(struct timespec){0});
	} else {
		sigprocmask(SIG_UNBLOCK, &stop, NULL);
		sigprocmask(SIG_BLOCK, &stop, NULL);
	}

	fcntl(control_socket, F_SETFL, 0);
	return has_news || was_continued();
}
