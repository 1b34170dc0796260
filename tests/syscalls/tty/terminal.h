/* A pseudo-terminal for one test. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <termios.h>

#include "tests/syscalls/readiness.h"

struct terminal {
	int master;
	int slave;
};

static inline struct terminal terminal_open(void)
{
	const int master = OK(posix_openpt(O_RDWR | O_NOCTTY));
	OK(unlockpt(master));
	return (struct terminal){master, OK(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY))};
}

static inline struct termios settings_of(int fd)
{
	struct termios settings;
	OK(tcgetattr(fd, &settings));
	return settings;
}

static inline void change_local_flags(int fd, tcflag_t set, tcflag_t cleared)
{
	struct termios settings = settings_of(fd);
	settings.c_lflag = (settings.c_lflag | set) & ~cleared;
	OK(tcsetattr(fd, TCSANOW, &settings));
}

/* The next bytes are these, however many reads they take. */
static inline void expect_bytes(int fd, const char *text)
{
	char buffer[256] = {0};
	for (size_t at = 0; at < strlen(text); at++)
		assert_int_equal(read(fd, buffer + at, 1), 1);
	assert_string_equal(buffer, text);
}
