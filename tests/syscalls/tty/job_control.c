/* Controlling terminals. */
#include <stdbool.h>
#include <sys/wait.h>

#include "tests/syscalls/tty/terminal.h"

static void lead_session(struct terminal terminal)
{
	OK(setsid());
	OK(ioctl(terminal.slave, TIOCSCTTY, 0));
}

static void expect_stopped(pid_t child, int signal_number)
{
	int status;
	assert_int_equal(waitpid(child, &status, WUNTRACED), child);
	assert_true(WIFSTOPPED(status));
	assert_int_equal(WSTOPSIG(status), signal_number);
}

TEST(a_leader_gains_the_terminal_by_opening_it)
{
	const struct terminal terminal = terminal_open();
	pid_t child;
	CHILD (child) {
		FAILS(ioctl(terminal.slave, TIOCSCTTY, 0), EPERM);
		OK(setsid());
		FAILS(open("/dev/tty", O_RDWR), ENXIO);
		FAILS(tcgetpgrp(terminal.slave), ENOTTY);
		OK(open(ptsname(terminal.master), O_RDWR));
		assert_int_equal(tcgetpgrp(terminal.slave), getpid());
		assert_int_equal(tcgetsid(terminal.master), getpid());
		put_text(OK(open("/dev/tty", O_RDWR)), "mine");

		block_signal(SIGHUP);
		OK(ioctl(terminal.slave, TIOCNOTTY));
		await_signal(SIGHUP);
		FAILS(open("/dev/tty", O_RDWR), ENXIO);
	}
	expect_exit(child, 0);
	expect_bytes(terminal.master, "mine");
}

TEST(the_terminal_is_free_again_once_its_leader_exits)
{
	const struct terminal terminal = terminal_open();
	for (int round = 0; round < 2; round++) {
		pid_t child;
		CHILD (child) {
			lead_session(terminal);
			pid_t rival;
			CHILD (rival) {
				OK(setsid());
				FAILS(ioctl(terminal.slave, TIOCSCTTY, 0), EPERM);
			}
			expect_exit(rival, 0);
		}
		expect_exit(child, 0);
	}
}

TEST(keys_and_resizes_signal_the_foreground)
{
	const struct terminal terminal = terminal_open();
	pid_t child;
	CHILD (child) {
		lead_session(terminal);
		block_signal(SIGINT);
		block_signal(SIGWINCH);
		put_text(terminal.master, "lost\003kept\n");
		await_signal(SIGINT);
		expect_read(terminal.slave, "kept\n");

		struct winsize size = {.ws_row = 24, .ws_col = 81};
		OK(ioctl(terminal.master, TIOCSWINSZ, &size));
		await_signal(SIGWINCH);
		size.ws_col = 0;
		OK(ioctl(terminal.slave, TIOCGWINSZ, &size));
		assert_int_equal(size.ws_col, 81);
	}
	expect_exit(child, 0);
}

static void run_background_job(struct terminal terminal, bool reads)
{
	pid_t job;
	CHILD (job) {
		OK(setpgid(0, 0));
		signal(SIGTTOU, SIG_DFL);
		if (reads)
			expect_read(terminal.slave, "line\n");
		else
			put_text(terminal.slave, "output");
	}
	expect_stopped(job, reads ? SIGTTIN : SIGTTOU);
	OK(tcsetpgrp(terminal.slave, job));
	OK(kill(job, SIGCONT));
	expect_exit(job, 0);
}

TEST(background_jobs_stop_at_the_terminal)
{
	const struct terminal terminal = terminal_open();
	put_text(terminal.master, "line\n");
	change_local_flags(terminal.slave, TOSTOP, 0);
	pid_t shell;
	CHILD (shell) {
		lead_session(terminal);
		signal(SIGTTOU, SIG_IGN);
		run_background_job(terminal, true);
		FAILS(read(terminal.slave, &(char){0}, 1), EIO);
		run_background_job(terminal, false);
		FAILS(tcsetpgrp(terminal.slave, getppid()), EPERM);
		OK(tcsetpgrp(terminal.slave, getpid()));
	}
	expect_exit(shell, 0);
}

TEST(closing_the_master_hangs_up_the_session)
{
	const struct terminal terminal = terminal_open();
	pid_t child;
	CHILD (child) {
		OK(close(terminal.master));
		lead_session(terminal);
		put_text(terminal.slave, "up");
		pause();
	}
	expect_bytes(terminal.master, "up");
	OK(close(terminal.master));
	expect_killed(child, SIGHUP);
}

TEST(the_foreground_hears_of_its_leaders_exit)
{
	const struct terminal terminal = terminal_open();
	block_signal(SIGHUP);
	pid_t leader;
	CHILD (leader) {
		lead_session(terminal);
		pid_t job;
		CHILD (job) {
			await_signal(SIGHUP);
			put_text(terminal.slave, "heard");
		}
	}
	expect_exit(leader, 0);
	expect_bytes(terminal.master, "heard");
}
