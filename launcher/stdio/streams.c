#include "launcher/stdio/streams.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "launcher/host_file.h"
#include "launcher/refuse.h"
#include "sentry/fs/host/memory_device.h"

static const char *stream_name(int number)
{
	static const char *const names[STDIO_COUNT] = {"stdin", "stdout", "stderr"};
	return number < STDIO_COUNT ? names[number] : "an extra descriptor";
}

void streams_fill_closed(void)
{
	for (int number = 0; number < STDIO_COUNT; number++)
		if (fcntl(number, F_GETFD) < 0)
			IGNORE(open("/dev/null", O_RDWR));
}

struct streams streams_empty(void)
{
	struct streams streams = {.terminal.fd = {-1}, .null = {-1}};
	for (int number = 0; number < PROCESS_MAX_STREAMS; number++)
		streams.each[number] = (struct stream){.for_sentry = {-1}, .input = {-1}};
	return streams;
}

/*
 * The device behind a terminal, whatever name it was opened by; 0 for anything else, a pty's master included.
 */
static unsigned terminal_device(int fd)
{
	unsigned device;
	unsigned pty_number;
	return isatty(fd) && ioctl(fd, TIOCGPTN, &pty_number) < 0 && ioctl(fd, TIOCGDEV, &device) == 0
	               ? device
	               : 0;
}

/* A named FIFO that is opened anew would not report a writer that has already gone. */
static bool is_unnamed_pipe(int fd)
{
	struct statfs filesystem;
	return fstatfs(fd, &filesystem) == 0 && filesystem.f_type == PIPEFS_MAGIC;
}

/* A description of its own, whose flags are nobody else's. */
static int reopen(int fd, int access_mode)
{
	return host_file_reopen(fd, access_mode | O_NONBLOCK | O_NOCTTY);
}

static int duplicate(int fd)
{
	return host_call(SYS_fcntl, fd, F_DUPFD_CLOEXEC, STDIO_COUNT);
}

struct survey {
	struct stream_description *descriptions;
	struct stat statuses[PROCESS_MAX_STREAMS];
	unsigned terminal_device;
};

static enum stream_kind stream_classify(struct survey *survey, int number)
{
	const struct stat *status = &survey->statuses[number];
	if (S_ISREG(status->st_mode) || memory_device_path(status))
		return STREAM_FILE;
	if (S_ISFIFO(status->st_mode) && is_unnamed_pipe(number))
		return STREAM_PIPE;

	const unsigned device = S_ISCHR(status->st_mode) ? terminal_device(number) : 0;
	if (!survey->terminal_device)
		survey->terminal_device = device;
	return device && device == survey->terminal_device ? STREAM_TERMINAL : STREAM_RELAYED;
}

static bool streams_are_same(const struct survey *survey, int first, int second)
{
	const struct stream_description *a = &survey->descriptions[first];
	const struct stream_description *b = &survey->descriptions[second];
	/* Two descriptors of one file may each have an offset, and all masters of ptys share one inode. */
	if (a->kind != b->kind || a->kind == STREAM_FILE)
		return false;
	return a->kind == STREAM_TERMINAL ||
	       (!S_ISCHR(survey->statuses[first].st_mode) && a->readable == b->readable &&
	        a->writable == b->writable &&
	        survey->statuses[first].st_dev == survey->statuses[second].st_dev &&
	        survey->statuses[first].st_ino == survey->statuses[second].st_ino);
}

static int stream_survey(struct survey *survey, int number)
{
	struct stream_description *description = &survey->descriptions[number];
	*description = (struct stream_description){.kind = STREAM_CLOSED, .same_as = number};
	const int flags = fcntl(number, F_GETFL);
	if (flags < 0 || fcntl(number, F_GETFD) == FD_CLOEXEC || fstat(number, &survey->statuses[number]) < 0)
		return 0;
	if (S_ISDIR(survey->statuses[number].st_mode) || (flags & O_PATH))
		return REFUSE("%s is a folder or a bare path; redirect it to a file, a pipe or a terminal",
		              stream_name(number));

	description->kind = stream_classify(survey, number);
	description->readable = (flags & O_ACCMODE) == O_RDONLY || (flags & O_ACCMODE) == O_RDWR;
	description->writable = (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;
	description->appends = flags & O_APPEND;
	for (int earlier = number - 1; earlier >= 0; earlier--)
		if (streams_are_same(survey, earlier, number))
			description->same_as = earlier;
	return 0;
}

/* Another user's terminal cannot be opened anew by its name, but may be as /dev/tty. */
static int terminal_open_for_writing(int fd)
{
	OWNED(host_fd) output = {reopen(fd, O_WRONLY)};
	if (output.number < 0)
		output.number =
		        TRY(host_call(SYS_openat, AT_FDCWD, "/dev/tty", O_WRONLY | O_NONBLOCK | O_CLOEXEC));
	return terminal_device(output.number) == terminal_device(fd) ? host_fd_take(&output) : -ENOTTY;
}

static int relay_prepare(struct stream *stream, const struct stream_description *description, int fd)
{
	if (description->readable && stream->input.number < 0)
		stream->input.number = TRY(duplicate(fd));
	if (description->writable && description->kind == STREAM_TERMINAL && stream->for_sentry.number < 0)
		stream->for_sentry.number = terminal_open_for_writing(fd);
	if (description->writable && stream->for_sentry.number < 0)
		stream->for_sentry.number = TRY(pump_start(&stream->pump, fd));
	return 0;
}

static int stream_prepare(struct streams *streams, struct stream_description descriptions[], int number)
{
	struct stream_description *description = &descriptions[number];
	struct stream *stream = &streams->each[description->same_as];
	description->kind = descriptions[description->same_as].kind;

	if (description->kind == STREAM_CLOSED)
		return 0;
	if (description->kind == STREAM_FILE) {
		stream->for_sentry.number = TRY(duplicate(number));
		return 0;
	}
	if (description->kind == STREAM_PIPE) {
		if (description->same_as == number)
			stream->for_sentry.number = reopen(number, fcntl(number, F_GETFL) & O_ACCMODE);
		if (stream->for_sentry.number >= 0)
			return 0;
		/* It is another user's. */
		description->kind = STREAM_RELAYED;
	}
	if (description->kind == STREAM_TERMINAL && description->same_as == number)
		streams->terminal = (struct terminal){
		        .fd = {TRY(duplicate(number))}, .stream = number, .pump = &stream->pump};
	return relay_prepare(stream, description, number);
}

/* Also fills the places of closed streams, so that nothing opened later is mistaken for one. */
static int null_open(struct streams *streams)
{
	do
		streams->null.number = TRY(host_call(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR | O_CLOEXEC));
	while (streams->null.number < STDIO_COUNT);
	return 0;
}

int streams_prepare(struct streams *streams, struct stream_description descriptions[], uint32_t count)
{
	streams->count = count;
	struct survey survey = {.descriptions = descriptions};
	for (uint32_t number = 0; number < streams->count; number++)
		TRY(stream_survey(&survey, number));

	int error = null_open(streams);
	if (error < 0)
		return REFUSE("cannot open /dev/null: %s", error_text(error));
	for (uint32_t number = 0; number < streams->count; number++) {
		error = stream_prepare(streams, descriptions, number);
		if (error < 0)
			return REFUSE("cannot pass %s on: %s", stream_name(number), error_text(error));
	}

	const struct stream_description *errors = &descriptions[STDERR_FILENO];
	streams->log =
	        errors->writable ? streams->each[errors->same_as].for_sentry.number : streams->null.number;
	return 0;
}

void streams_hand_over(struct streams *streams)
{
	for (uint32_t number = 0; number < streams->count; number++)
		host_close(host_fd_take(&streams->each[number].for_sentry));
	for (uint32_t number = STDIO_COUNT; number < streams->count; number++)
		if (fcntl(number, F_GETFD) == 0)
			dup3(streams->null.number, number, O_CLOEXEC);
	dup2(streams->null.number, STDIN_FILENO);
	dup2(streams->null.number, STDOUT_FILENO);
}

void streams_cleanup(struct streams *streams)
{
	for (uint32_t number = 0; number < streams->count; number++) {
		host_fd_cleanup(&streams->each[number].for_sentry);
		host_fd_cleanup(&streams->each[number].input);
	}
	for (uint32_t number = 0; number < streams->count; number++)
		pump_finish(&streams->each[number].pump);
	terminal_cleanup(&streams->terminal);
	host_fd_cleanup(&streams->null);
}
