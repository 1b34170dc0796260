/*
 * A FUSE server's replies, through the real device to the real filesystem. An answer's kind is the opcode,
 * and its bytes are i32 error | body. Those of kind 0 are notifications, with their code for an error.
 */
#include <string.h>

#include "abi/fuse.h"
#include "sentry/fs/fuse/fuse.h"
#include "sentry/vfs/fd_table.h"
#include "tests/fuzz/answers.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/small_kernel.h"
#include "tests/fuzz/tour.h"

#define NOTIFICATION 0
#define REQUESTS_PER_NOTIFICATION 16

static struct answers answers;

/* Without an answer, the server lacks the request. Returns whether the kernel took it. */
static bool answer_write(struct task *task, struct file *device, uint64_t unique, const struct answer *answer)
{
	static uint8_t message[sizeof(struct lx_fuse_out_header) + UINT16_MAX];
	struct reader reader = reader_over(answer ? answer->bytes : bytes_of_string(""));
	struct lx_fuse_out_header header = {.error = -ENOSYS, .unique = unique};
	IGNORE(reader_i32(&reader, &header.error));
	header.length = sizeof header + reader.rest.length;
	memcpy(mempcpy(message, &header, sizeof header), reader.rest.data, reader.rest.length);
	struct io io = io_over_kernel(task, message, header.length);
	return file_write(device, &io, NULL) >= 0;
}

static void server_run(struct task *task, void *argument)
{
	OWNED(file) *device = argument;
	static struct {
		struct lx_fuse_in_header header;
		uint8_t body[LX_FUSE_MIN_READ_BUFFER];
	} request;
	for (unsigned count = 1; answers.use_count < ANSWERS_MAX_USES; count++) {
		struct io io = io_over_kernel(task, &request, sizeof request);
		if (file_read(device, &io, NULL) < 0)
			return;
		CHECK(io.done == request.header.length);
		if (count % REQUESTS_PER_NOTIFICATION == 0)
			answer_write(task, device, 0, answers_pick(&answers, NOTIFICATION, 0));
		const struct answer *answer = answers_pick(&answers, request.header.opcode, request.body[0]);
		if (!answer_write(task, device, request.header.unique, answer))
			answer_write(task, device, request.header.unique, NULL);
	}
}

static void client_run(struct task *task, UNUSED void *argument)
{
	static const struct file_operations unopened;
	struct file *device = NULL;
	CHECK(file_new_anonymous(task, "[fuse]", &unopened, LX_O_RDWR, NULL, &device) == 0);
	CHECK(fuse_device_open(task, device, LX_O_RDWR) == 0 && fd_add(task, device, false) == 0);
	OWNED(filesystem) *filesystem = NULL;
	CHECK(fuse_filesystem_type.mount(task, "fd=0,rootmode=40777,user_id=0,group_id=0", &filesystem) == 0);
	CHECK(small_kernel_mount(task, filesystem, "/fuse") == 0 && fd_close(task->fds, 0) == 0);

	small_kernel_spawn(task, server_run, device);
	filesystem_tour(task, "/fuse");
	filesystem->operations->abort(filesystem);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	answers_init(&answers, (struct bytes){data, size});
	small_kernel_run(client_run, NULL);
	return 0;
}
