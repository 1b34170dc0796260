#include "sentry/fs/gofer/client.h"

#include <string.h>

#include "base/memory.h"
#include "base/message.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/notice.h"

void gofer_client_unref(struct gofer_client *client)
{
	if (--client->references)
		return;
	baton_client_stop(&client->baton);
	host_close(client->socket);
	memory_free(client->handles.free_numbers);
	memory_free(client->roots);
	memory_free(client->buffer);
	memory_free(client);
}

DEFINE_OWNED(gofer_client, gofer_client_unref)

static int greeting_receive(struct gofer_client *client)
{
	OWNED(host_fd) listener = {-1};
	const long length =
	        TRY(message_receive(client->socket, client->buffer, GOFER_MAX_MESSAGE_BYTES, &listener, 0));
	if (listener.number >= 0)
		TRY(baton_client_start(&client->baton, client->socket, host_fd_take(&listener)));
	struct reader reader = reader_over((struct bytes){client->buffer, length});
	TRY(gofer_greeting_decode(&reader, &client->greeting));
	if (client->greeting.root_count > GOFER_MAX_ROOTS)
		return -EBADMSG;

	client->roots = memory_array(client->greeting.root_count + 1, sizeof *client->roots);
	if (!client->roots)
		return -ENOMEM;
	for (uint32_t i = 0; i < client->greeting.root_count; i++) {
		uint8_t access;
		TRY(reader_u8(&reader, &access));
		TRY(gofer_attributes_decode(&reader, &client->roots[i].attributes));
		client->roots[i].access = access;
	}
	return reader_expect_end(&reader);
}

int gofer_connect(int socket, struct gofer_settings settings, struct gofer_client **out)
{
	OWNED(gofer_client) *client = memory_new(struct gofer_client);
	if (!client) {
		host_close(socket);
		return -ENOMEM;
	}
	client->references = 1;
	client->socket = socket;
	client->settings = settings;
	client->buffer = memory_alloc_uninitialised(GOFER_MAX_MESSAGE_BYTES);
	if (!client->buffer)
		return -ENOMEM;
	TAILQ_INIT(&client->idle_readers.inodes);
	TAILQ_INIT(&client->listed.inodes);
	coherence_init(client);

	TRY(greeting_receive(client));
	TRY(handle_pool_init(client));
	if (gofer_has(client, GOFER_KEEPS_LOG))
		reports_send_to(client);
	*out = TAKE(client);
	return 0;
}

/* The Gofer has no stderr. A workload can be refused without end, so only the first refusal is told. */
static void disk_limit_tell(struct gofer_client *client)
{
	if (client->has_said_full || !gofer_has(client, GOFER_LIMITS_DISK))
		return;
	client->has_said_full = true;
	notice_print("a write to a host folder was refused: it would pass the limit (--disk)");
}

/* Replaces the request in the client's buffer with its reply. */
static long exchange(struct gofer_client *client, size_t length, struct host_fd *attached)
{
	if (client->baton.memory)
		return baton_call(&client->baton, client->socket, client->buffer, length, attached);
	TRY(message_send(client->socket, (struct bytes){client->buffer, length}, -1, 0));
	return message_receive(client->socket, client->buffer, GOFER_MAX_MESSAGE_BYTES, attached, 0);
}

int gofer_call(struct gofer_client *client, struct gofer_request *request, struct gofer_reply *reply)
{
	struct handle_pool *pool = &client->handles;
	request->release_count = pool->release_count;
	memcpy(request->releases, pool->releases, pool->release_count * sizeof pool->releases[0]);

	struct writer writer = writer_over(client->buffer, GOFER_MAX_MESSAGE_BYTES);
	gofer_request_encode(&writer, request);
	struct bytes message;
	if (writer_finish(&writer, &message) < 0)
		return -E2BIG;
	pool->release_count = 0;
	const long length = exchange(client, message.length, reply ? &reply->attached : NULL);
	if (length < 0)
		return -EIO;
	struct reader reader = reader_over((struct bytes){client->buffer, length});
	int32_t status;
	if (gofer_status_decode(&reader, &status) < 0)
		return -EIO;
	if (status == -EDQUOT)
		disk_limit_tell(client);
	if (reply)
		reply->reader = reader;
	return status;
}
