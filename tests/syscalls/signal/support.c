#include "tests/syscalls/signal/support.h"

volatile struct received received;

static void record(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	sigset_t mask;
	sigprocmask(SIG_BLOCK, NULL, &mask);
	received.mask = mask;
	received.info = *info;
	received.tid = gettid();
	received.count++;
}

void handle_with(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	OK(sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags},
	             NULL));
}

void record_signal(int number, int flags)
{
	handle_with(number, record, flags);
}

int is_blocked(int number)
{
	sigset_t set;
	OK(sigprocmask(SIG_BLOCK, NULL, &set));
	return sigismember(&set, number);
}

int is_pending(int number)
{
	sigset_t set;
	OK(sigpending(&set));
	return sigismember(&set, number);
}

pid_t signal_when_asleep(int number)
{
	pid_t child;
	CHILD (child) {
		wait_until_asleep(getppid());
		OK(kill(getppid(), number));
	}
	return child;
}
