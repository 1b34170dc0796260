#include "runsc-compat/host/console.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/math.h"
#include "base/message.h"
#include "launcher/refuse.h"

#define MASTER_PATH "/dev/ptmx"

struct console console_none(void)
{
	return (struct console){.master = {-1}, .slave = {-1}};
}

void console_cleanup(struct console *console)
{
	if (console->caller_is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &console->caller_settings);
	host_fd_cleanup(&console->master);
	host_fd_cleanup(&console->slave);
	*console = console_none();
}

static int pair_open(struct console *console, const struct process_spec *process)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	const struct winsize size = {.ws_row = MIN(process->console_rows, UINT16_MAX),
	                             .ws_col = MIN(process->console_columns, UINT16_MAX)};
	console->master.number = TRY(host_call(SYS_openat, AT_FDCWD, MASTER_PATH, flags));
	TRY(host_call(SYS_ioctl, console->master.number, TIOCSPTLCK, &(int){0}));
	console->slave.number = TRY(host_call(SYS_ioctl, console->master.number, TIOCGPTPEER, flags));
	return host_call(SYS_ioctl, console->master.number, TIOCSWINSZ, &size);
}

int console_open(struct console *console, const struct process_spec *process)
{
	const int error = pair_open(console, process);
	return error < 0 ? REFUSE("cannot make a terminal: %s", error_text(error)) : 0;
}

/* By way of a descriptor, since the path may be longer than an address can hold. */
static int master_send(int master, const char *socket_path, int type)
{
	OWNED(host_fd) place = {TRY(host_call(SYS_openat, AT_FDCWD, socket_path, O_PATH | O_CLOEXEC))};
	OWNED(host_fd) socket = {TRY(host_call(SYS_socket, AF_UNIX, type | SOCK_CLOEXEC, 0))};
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", place.number);
	TRY(host_call(SYS_connect, socket.number, &address, sizeof address));
	return message_send(socket.number, bytes_of_string(MASTER_PATH), master, 0);
}

int console_send(struct console *console, const char *socket_path)
{
	OWNED(host_fd) master = {host_fd_take(&console->master)};
	int error = master_send(master.number, socket_path, SOCK_STREAM);
	if (error == -EPROTOTYPE)
		error = master_send(master.number, socket_path, SOCK_SEQPACKET);
	return error < 0 ? REFUSE("cannot send the terminal to %s: %s", socket_path, error_text(error)) : 0;
}

int console_adopt(struct console *console)
{
	host_close(host_fd_take(&console->master));
	OWNED(host_fd) slave = {host_fd_take(&console->slave)};
	TRY(host_call(SYS_ioctl, slave.number, TIOCSCTTY, 0));
	for (int number = 0; number < STDIO_COUNT; number++)
		TRY(host_call(SYS_dup3, slave.number, number, 0));
	return 0;
}

void console_take_keys(struct console *console)
{
	if (tcgetattr(STDIN_FILENO, &console->caller_settings) < 0)
		return;
	struct termios raw = console->caller_settings;
	cfmakeraw(&raw);
	console->caller_is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
}

void console_copy_size(const struct console *console)
{
	struct winsize size;
	if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
		ioctl(console->master.number, TIOCSWINSZ, &size);
}
