#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

static aio_context_t context_new(void)
{
	aio_context_t context = 0;
	const long result = syscall(SYS_io_setup, 4, &context);
	require_host_support(result);
	OK(result);
	return context;
}

static long submit(aio_context_t context, struct iocb *request)
{
	return syscall(SYS_io_submit, context, 1, &request);
}

static int64_t result_of(aio_context_t context, const struct iocb *request)
{
	struct io_event event;
	assert_int_equal(syscall(SYS_io_getevents, context, 1, 1, &event, NULL), 1);
	assert_int_equal(event.obj, (uintptr_t)request);
	assert_int_equal(event.data, request->aio_data);
	return event.res;
}

TEST(requests_write_sync_and_read_a_file)
{
	const aio_context_t context = context_new();
	const int file = OK(open("file", O_RDWR | O_CREAT, 0600));
	struct iocb request = {.aio_data = 7,
	                       .aio_lio_opcode = IOCB_CMD_PWRITE,
	                       .aio_fildes = file,
	                       .aio_buf = (uintptr_t) "abcd",
	                       .aio_nbytes = 4,
	                       .aio_offset = 1};
	OK(submit(context, &request));
	assert_int_equal(result_of(context, &request), 4);

	request = (struct iocb){.aio_lio_opcode = IOCB_CMD_FDSYNC, .aio_fildes = file};
	OK(submit(context, &request));
	assert_int_equal(result_of(context, &request), 0);

	char text[8] = {0};
	const struct iovec vectors[] = {{text + 7, 1}, {text, 7}};
	request = (struct iocb){.aio_lio_opcode = IOCB_CMD_PREADV,
	                        .aio_fildes = file,
	                        .aio_buf = (uintptr_t)vectors,
	                        .aio_nbytes = 2};
	OK(submit(context, &request));
	assert_int_equal(result_of(context, &request), 5);
	assert_string_equal(text, "abcd");
}

TEST(a_poll_completes_later_and_signals_an_eventfd)
{
	const aio_context_t context = context_new();
	int ends[2];
	OK(pipe(ends));
	struct iocb request = {.aio_lio_opcode = IOCB_CMD_POLL,
	                       .aio_fildes = ends[0],
	                       .aio_buf = POLLIN,
	                       .aio_flags = IOCB_FLAG_RESFD,
	                       .aio_resfd = OK(eventfd(0, 0))};
	OK(submit(context, &request));
	struct io_event event;
	assert_int_equal(syscall(SYS_io_getevents, context, 1, 1, &event, &(struct timespec){0}), 0);
	OK(write(ends[1], "x", 1));
	eventfd_t count;
	OK(eventfd_read((int)request.aio_resfd, &count));
	assert_int_equal(count, 1);
	assert_true(result_of(context, &request) & POLLIN);
}

TEST(a_pending_poll_can_be_cancelled_or_abandoned)
{
	const aio_context_t context = context_new();
	struct iocb request = {
	        .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = OK(eventfd(0, 0)), .aio_buf = POLLIN};
	struct io_event event;
	OK(submit(context, &request));
	FAILS(syscall(SYS_io_cancel, context, &request, &event), EINPROGRESS);
	assert_int_equal(result_of(context, &request), 0);
	FAILS(syscall(SYS_io_cancel, context, &request, &event), EINVAL);
	OK(submit(context, &request));
	OK(syscall(SYS_io_destroy, context));
	OK(eventfd_write((int)request.aio_fildes, 1));
	FAILS(submit(context, &request), EINVAL);
}

TEST(bad_contexts_and_requests_are_refused)
{
	aio_context_t context = context_new();
	FAILS(syscall(SYS_io_setup, 1, &context), EINVAL);
	FAILS(syscall(SYS_io_setup, 0, &(aio_context_t){0}), EINVAL);
	FAILS(submit(context, NULL), EFAULT);
	const int file = OK(open("file", O_RDONLY | O_CREAT, 0600));
	FAILS(submit(context, &(struct iocb){.aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = file}), EBADF);
	FAILS(submit(context, &(struct iocb){.aio_lio_opcode = 99, .aio_fildes = file}), EINVAL);
	pid_t child;
	CHILD (child)
		FAILS(syscall(SYS_io_destroy, context), EINVAL);
	expect_exit(child, 0);
}
