#include "tests/faults/sweep/trial.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/math.h"
#include "tests/faults/sweep/shortage.h"

#define PATTERN_PERIOD 251
#define LIBC_GAVE_UP 127
#define PIECE_BYTES 40000

unsigned trial_serial;

void trial_fail(const char *what)
{
	const int error = errno;
	shortage_lift();
	fprintf(stderr, "wrong: %s (errno is %s)\n", what, strerrorname_np(error));
	_exit(TRIAL_WRONG);
}

long step_check(long result, const char *call)
{
	if (result != -1)
		return result;
	if (errno == ENOMEM || errno == ENOBUFS || errno == EAGAIN || errno == EMFILE || errno == ENFILE ||
	    errno == ENOSPC || errno == ENOLCK)
		_exit(TRIAL_REFUSED);
	trial_fail(call);
}

void child_join(pid_t child)
{
	int status;
	STEP(waitpid(child, &status, 0));
	/* As on Linux, past the point where execve can return, and while libc starts. */
	if ((WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV) || status == W_EXITCODE(LIBC_GAVE_UP, 0))
		_exit(TRIAL_REFUSED);
	EXPECT(WIFEXITED(status));
	if (WEXITSTATUS(status) != TRIAL_DONE)
		_exit(WEXITSTATUS(status));
}

void pattern_write(int fd, size_t length)
{
	uint8_t piece[PIECE_BYTES];
	for (size_t done = 0; done < length;) {
		const size_t size = MIN(length - done, sizeof piece);
		for (size_t i = 0; i < size; i++)
			piece[i] = (done + i) % PATTERN_PERIOD;
		const ssize_t written = STEP(write(fd, piece, size));
		EXPECT(written > 0);
		done += written;
	}
}

void pattern_expect(int fd, size_t length)
{
	uint8_t piece[PIECE_BYTES];
	for (size_t done = 0; done < length;) {
		const ssize_t got = STEP(read(fd, piece, MIN(length - done, sizeof piece)));
		EXPECT(got > 0);
		for (ssize_t i = 0; i < got; i++)
			EXPECT(piece[i] == done++ % PATTERN_PERIOD);
	}
}
