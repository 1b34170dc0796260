/*
 * The file Gofer's replies, to the real filesystem in the Sentry. An answer's kind is the request's, or 0 for
 * the greeting, and its bytes are u8 whether a file is attached | message.
 *
 * The two functions of base/message.h are defined here, in the socket's place.
 */
#include <string.h>

#include "base/message.h"
#include "gofer/rpc/request.h"
#include "sentry/boot/host_facts.h"
#include "sentry/fs/gofer/gofer.h"
#include "sentry/kernel/kernel.h"
#include "tests/fuzz/answers.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/small_kernel.h"
#include "tests/fuzz/tour.h"

#define GREETING 0
#define FILE_BYTES 10

static struct answers answers;
static const struct answer *pending;

int message_send(UNUSED int socket, struct bytes message, UNUSED int fd, UNUSED int flags)
{
	struct gofer_request request;
	CHECK(gofer_request_decode(message, &request) == 0);
	const char *name = request.step_count ? request.steps[0].name : request.name;
	pending = answers_pick(&answers, request.kind, name ? name[0] : 0);
	return answers.use_count < ANSWERS_MAX_USES ? 0 : -EPIPE;
}

long message_receive(UNUSED int socket, void *buffer, size_t capacity, struct host_fd *fd, UNUSED int flags)
{
	if (!pending || pending->bytes.length <= 1)
		return -EPIPE;
	const size_t length = pending->bytes.length - 1;
	CHECK(length <= capacity);
	memcpy(buffer, pending->bytes.data + 1, length);
	if (fd)
		fd->number = pending->bytes.data[0] ? host_memfd_new("attached", FILE_BYTES) : -1;
	return length;
}

static void root_tour(struct task *task, struct gofer_client *client)
{
	OWNED(filesystem) *filesystem = NULL;
	if (gofer_filesystem_new(client, 0, &filesystem) == 0 &&
	    small_kernel_mount(task, filesystem, "/host") == 0)
		filesystem_tour(task, "/host");
}

static void client_run(struct task *task, UNUSED void *argument)
{
	const struct gofer_settings settings = {.descriptor_limit = kernel.host->descriptor_limit};
	struct gofer_client *client;
	pending = answers_pick(&answers, GREETING, 0);
	if (gofer_connect(-1, settings, &client) < 0)
		return;
	root_tour(task, client);
	gofer_disconnect(client);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	answers_init(&answers, (struct bytes){data, size});
	small_kernel_run(client_run, NULL);
	return 0;
}
