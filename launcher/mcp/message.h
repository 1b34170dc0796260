/*
 * One JSON-RPC 2.0 message from an MCP client, and the replies to it. The parser is pure, and distrusts its
 * input.
 */
#pragma once

#include "launcher/json.h"

#define MCP_MAX_MESSAGE_BYTES ((size_t)16 << 20)
#define MCP_MAX_ID_BYTES 1024

enum rpc_error {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
};

/* `OWNED(mcp_message) message = {0};` The other members point into `root`. */
struct mcp_message {
	struct json_object *root;
	struct json_object *id;         /* NULL for a notification */
	const char *method;             /* NULL for a response, which nothing here has asked for */
	struct json_object *parameters; /* an object, or NULL */
};

void mcp_message_cleanup(struct mcp_message *message);

/* Returns 0, or the rpc_error to reply with; `id` is then set if the message has a usable one. */
MUST_CHECK int mcp_message_parse(struct bytes line, struct mcp_message *message);

/* Each appends one line. `result` is JSON, and `id` may be NULL. */
void mcp_reply_format(struct json_object *id, const char *result, struct text *out);
void mcp_error_format(struct json_object *id, enum rpc_error code, const char *explanation, struct text *out);
