#include "gofer/fs/server.h"

#include "gofer/fs/handlers.h"
#include "gofer/fs/node.h"
#include "gofer/fs/record.h"

/* Every kind that changes anything is marked so here, and is refused unless its handle is writable. */
static const struct operation {
	int (*serve)(struct call *call);
	bool writes;
} operations[GOFER_KIND_END] = {
        [GOFER_WALK] = {serve_walk, false},
        [GOFER_STAT] = {serve_stat, false},
        [GOFER_OPEN] = {serve_open, false}, /* node_open checks its flags */
        [GOFER_READ_LINK] = {serve_read_link, false},
        [GOFER_LIST] = {serve_list, false},
        [GOFER_STAT_FILESYSTEM] = {serve_stat_filesystem, false},
        [GOFER_CREATE] = {serve_create, true},
        [GOFER_CREATE_UNNAMED] = {serve_create_unnamed, true},
        [GOFER_MAKE_NODE] = {serve_make_node, true},
        [GOFER_MAKE_SYMLINK] = {serve_make_symlink, true},
        [GOFER_LINK] = {serve_link, true},
        [GOFER_REMOVE] = {serve_remove, true},
        [GOFER_RENAME] = {serve_rename, true},
        [GOFER_SET_MODE] = {serve_set_mode, true},
        [GOFER_SET_TIMES] = {serve_set_times, true},
        [GOFER_SYNC] = {serve_sync, true},
        [GOFER_GET_XATTR] = {serve_get_xattr, false},
        [GOFER_SET_XATTR] = {serve_set_xattr, true},
        [GOFER_REMOVE_XATTR] = {serve_remove_xattr, true},
        [GOFER_LIST_XATTRS] = {serve_list_xattrs, false},
        [GOFER_WATCH] = {serve_watch, false},
        [GOFER_WRITE] = {serve_write, true},
};

static uint8_t request_buffer[GOFER_MAX_MESSAGE_BYTES];
static uint8_t reply_buffer[GOFER_MAX_MESSAGE_BYTES];

static int call_serve(struct call *call)
{
	const struct gofer_request *request = call->request;
	for (unsigned i = 0; i < request->release_count; i++)
		TRY(node_release(call->server, request->releases[i]));
	if (request->kind == GOFER_RELEASE)
		return 0;
	if (request->kind == GOFER_REPORT)
		return serve_report(call);

	const struct operation *operation = &operations[request->kind];
	TRY(node_find(call->server, request->handle, &call->node));
	if (operation->writes && call->node->access != GOFER_WRITABLE) {
		record_denial(call->server, "write", call->node, request->name, "read-only mount");
		return -EROFS;
	}
	if (request->kind != GOFER_STAT)
		TRY(record_use(call->server, call->node));
	TRY(operation->serve(call));
	return call->reply.overflowed ? -EMSGSIZE : 0;
}

static int error_send(struct channel *channel, int error)
{
	struct writer reply = writer_over(reply_buffer, sizeof reply_buffer);
	writer_u32(&reply, error);
	return channel_reply(channel, (struct bytes){reply.data, reply.length}, -1);
}

static int request_answer(struct server *server, struct channel *channel)
{
	const long length = channel_receive(channel, request_buffer);
	if (length == -EMSGSIZE)
		return error_send(channel, -EBADMSG);
	TRY(length);

	struct gofer_request request;
	if (gofer_request_decode((struct bytes){request_buffer, length}, &request) < 0)
		return error_send(channel, -EBADMSG);

	struct call call = {.server = server,
	                    .request = &request,
	                    .reply = writer_over(reply_buffer, sizeof reply_buffer),
	                    .attached = {-1}};
	writer_u32(&call.reply, 0);
	const int error = call_serve(&call);
	record_outcome(server, error);
	OWNED(host_fd) attached = call.attached;
	if (error < 0)
		return error_send(channel, error);

	const int sent =
	        channel_reply(channel, (struct bytes){reply_buffer, call.reply.length}, attached.number);
	/* The user has too many descriptors in flight, which other programs can cause. */
	return sent == -ETOOMANYREFS ? error_send(channel, -ENFILE) : sent;
}

static uint32_t traits_of(const struct server *server)
{
	return (audit_is_on(&server->log) ? GOFER_KEEPS_LOG : 0) |
	       (server->quota.limit_bytes ? GOFER_LIMITS_DISK : 0) |
	       (server->has_true_owners ? GOFER_HAS_TRUE_OWNERS : 0);
}

static int greeting_send(struct server *server, struct channel *channel)
{
	struct writer writer = writer_over(reply_buffer, sizeof reply_buffer);
	gofer_greeting_encode(&writer, &(struct gofer_greeting){.version = GOFER_PROTOCOL_VERSION,
	                                                        .user = server->user,
	                                                        .group = server->group,
	                                                        .handle_count = server->handle_count,
	                                                        .root_count = server->root_count,
	                                                        .traits = traits_of(server)});
	for (uint32_t i = 0; i < server->root_count; i++) {
		struct gofer_attributes attributes;
		TRY(attributes_read(server, server->nodes[i].fd, "", &attributes));
		writer_u8(&writer, server->nodes[i].access);
		gofer_attributes_encode(&writer, &attributes);
	}
	struct bytes greeting;
	TRY(writer_finish(&writer, &greeting));
	return channel_greet(channel, greeting);
}

int server_run(struct server *server, struct channel *channel)
{
	int error = greeting_send(server, channel);
	while (error == 0)
		error = request_answer(server, channel);
	return error == -EPIPE ? 0 : error;
}
