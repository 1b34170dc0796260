/* What a pseudo-terminal does to the bytes that pass through it. */
#include <sys/stat.h>

#include "tests/syscalls/tty/terminal.h"

static void expect_editing(struct terminal terminal, const char *typed, const char *line, const char *echo)
{
	put_text(terminal.master, typed);
	expect_read(terminal.slave, line);
	expect_bytes(terminal.master, echo);
}

TEST(has_a_name_while_its_master_is_open)
{
	const int master = OK(posix_openpt(O_RDWR | O_NOCTTY));
	const char *name = ptsname(master);
	FAILS(open(name, O_RDWR | O_NOCTTY), EIO);
	OK(unlockpt(master));
	const int slave = OK(open(name, O_RDWR | O_NOCTTY));
	assert_string_equal(ttyname(slave), name);
	OK(close(master));
	FAILS(access(name, F_OK), ENOENT);
	expect_read(slave, "");
	FAILS(write(slave, "x", 1), EIO);
	assert_true(events_now(slave) & POLLHUP);
}

TEST(master_hears_of_the_last_close)
{
	const struct terminal terminal = terminal_open();
	put_text(terminal.slave, "bye\n");
	OK(close(terminal.slave));
	expect_bytes(terminal.master, "bye\r\n");
	FAILS(read(terminal.master, &(char){0}, 1), EIO);
	assert_int_equal(events_now(terminal.master), POLLOUT | POLLHUP);
}

TEST(edits_lines)
{
	const struct terminal terminal = terminal_open();
	expect_editing(terminal, "ab\177c\r", "ac\n", "ab\b \bc\r\n");
	expect_editing(terminal, "a bc \027d\n", "a d\n", "a bc \b \b\b \b\b \bd\r\n");
	expect_editing(terminal, "a\001\025b\n", "b\n", "a^A\b \b\b \b\b \bb\r\n");
	expect_editing(terminal, "abc\t\177\n", "abc\n", "abc\t\b\b\b\b\b\r\n");
	expect_editing(terminal, "\026\003\n", "\003\n", "^\b^C\r\n");
	expect_editing(terminal, "ab\022\n", "ab\n", "ab^R\r\nab\r\n");
	expect_editing(terminal, "part\004", "part", "part");
	expect_editing(terminal, "\004", "", "");
	change_local_flags(terminal.slave, ECHOPRT, 0);
	expect_editing(terminal, "abc\177\177d\n", "ad\n", "abc\\cb/d\r\n");
	change_local_flags(terminal.slave, ECHONL, ECHO);
	expect_editing(terminal, "secret\n", "secret\n", "\r\n");
}

TEST(erases_whole_utf8_characters)
{
	const struct terminal terminal = terminal_open();
	struct termios settings = settings_of(terminal.slave);
	settings.c_iflag |= IUTF8;
	OK(tcsetattr(terminal.slave, TCSANOW, &settings));
	expect_editing(terminal, "a\xc3\xa9\177\n", "a\n", "a\xc3\xa9\b \b\r\n");
}

TEST(gives_one_line_a_read_and_cuts_an_overlong_one)
{
	static char line[6000];
	const struct terminal terminal = terminal_open();
	change_local_flags(terminal.slave, 0, ECHO);
	memset(line, 'x', sizeof line - 1);
	put_text(terminal.master, line);
	put_text(terminal.master, "\none\ntwo\n");
	assert_int_equal(read(terminal.slave, line, sizeof line), 4096);
	assert_int_equal(line[4095], '\n');
	expect_read(terminal.slave, "one\n");
	expect_read(terminal.slave, "two\n");
}

static void make_raw(int fd, cc_t minimum, cc_t tenths)
{
	struct termios settings = settings_of(fd);
	cfmakeraw(&settings);
	settings.c_cc[VMIN] = minimum;
	settings.c_cc[VTIME] = tenths;
	OK(tcsetattr(fd, TCSANOW, &settings));
}

TEST(raw_reads_follow_minimum_and_time)
{
	const struct terminal terminal = terminal_open();
	make_raw(terminal.slave, 0, 0);
	expect_read(terminal.slave, "");
	make_raw(terminal.slave, 0, 1);
	expect_read(terminal.slave, "");
	make_raw(terminal.slave, 5, 1);
	put_text(terminal.master, "\r\003");
	expect_read(terminal.slave, "\r\003");

	make_raw(terminal.slave, 3, 0);
	put_text(terminal.master, "ab");
	pid_t child;
	CHILD (child)
		expect_read(terminal.slave, "abc");
	wait_until_asleep(child);
	put_text(terminal.master, "c");
	expect_exit(child, 0);
}

static void expect_long_run(int from, int to)
{
	static char bytes[100000];
	memset(bytes, 'x', sizeof bytes - 1);
	pid_t child;
	CHILD (child)
		put_text(from, bytes);
	size_t total = 0;
	while (total < sizeof bytes - 1)
		total += OK(read(to, bytes, sizeof bytes));
	assert_int_equal(total, sizeof bytes - 1);
	expect_exit(child, 0);
}

TEST(loses_nothing_in_raw_mode)
{
	const struct terminal terminal = terminal_open();
	make_raw(terminal.slave, 1, 0);
	expect_long_run(terminal.master, terminal.slave);
	expect_long_run(terminal.slave, terminal.master);
}

TEST(setting_with_flush_drops_input)
{
	const struct terminal terminal = terminal_open();
	put_text(terminal.master, "old\n");
	await_events(terminal.slave, POLLIN);
	assert_int_equal(ioctl_number(terminal.slave, FIONREAD), 4);
	const struct termios settings = settings_of(terminal.slave);
	OK(tcsetattr(terminal.slave, TCSAFLUSH, &settings));
	put_text(terminal.master, "new\n");
	expect_read(terminal.slave, "new\n");
	FAILS(tcflush(terminal.slave, 9), EINVAL);
}

TEST(locked_settings_do_not_change)
{
	const struct terminal terminal = terminal_open();
	struct termios locked = {.c_lflag = ECHO};
	OK(ioctl(terminal.slave, TIOCGLCKTRMIOS, &locked));
	assert_int_equal(locked.c_lflag, 0);

	locked.c_lflag = ECHO;
	if (ioctl(terminal.slave, TIOCSLCKTRMIOS, &locked) < 0) {
		assert_int_equal(errno, EPERM);
		test_skip("needs CAP_SYS_ADMIN");
	}
	struct termios settings = settings_of(terminal.slave);
	settings.c_lflag &= ~(ECHO | ICANON);
	OK(ioctl(terminal.slave, TCSETS, &settings));
	assert_int_equal(settings_of(terminal.slave).c_lflag & (ECHO | ICANON), ECHO);
}

TEST(stop_and_start_hold_output)
{
	const struct terminal terminal = terminal_open();
	put_text(terminal.master, "\023sync\n");
	expect_read(terminal.slave, "sync\n");
	pid_t child;
	CHILD (child)
		put_text(terminal.slave, "held");
	wait_until_asleep(child);
	put_text(terminal.master, "\021");
	expect_exit(child, 0);
	expect_bytes(terminal.master, "sync\r\nheld");
}

TEST(packet_mode_reports_status)
{
	const struct terminal terminal = terminal_open();
	OK(ioctl(terminal.master, TIOCPKT, &(int){1}));
	OK(tcflow(terminal.slave, TCOOFF));
	assert_true(events_now(terminal.master) & POLLPRI);
	expect_read(terminal.master, (char[]){TIOCPKT_STOP, 0});
	OK(tcflow(terminal.slave, TCOON));
	expect_read(terminal.master, (char[]){TIOCPKT_START, 0});
	put_text(terminal.slave, "x");
	char packet[8];
	assert_int_equal(read(terminal.master, packet, sizeof packet), 2);
	assert_memory_equal(packet, "\0x", 2);
}
