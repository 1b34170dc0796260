#include "launcher/mcp/message.h"

#include <string.h>

void mcp_message_cleanup(struct mcp_message *message)
{
	json_object_put(message->root);
}

static bool has_member(struct json_object *object, const char *name)
{
	return json_object_object_get_ex(object, name, NULL);
}

/* NULL if it holds a NUL, with which it could pass for a shorter one. */
static const char *word_of(struct json_object *object, const char *name)
{
	struct json_object *member = json_member(object, name, json_type_string);
	const char *word = member ? json_object_get_string(member) : NULL;
	return word && strlen(word) == json_bytes(member).length ? word : NULL;
}

static struct json_object *id_of(struct json_object *root)
{
	struct json_object *string = json_member(root, "id", json_type_string);
	if (string)
		return json_bytes(string).length <= MCP_MAX_ID_BYTES ? string : NULL;
	return json_member(root, "id", json_type_int);
}

int mcp_message_parse(struct bytes line, struct mcp_message *message)
{
	if (json_parse(line, &message->root) < 0)
		return RPC_PARSE_ERROR;
	struct json_object *root = message->root;
	if (!json_object_is_type(root, json_type_object))
		return RPC_INVALID_REQUEST;
	if (!has_member(root, "method") && (has_member(root, "result") || has_member(root, "error")))
		return 0;

	message->id = id_of(root);
	message->method = word_of(root, "method");
	message->parameters = json_member(root, "params", json_type_object);
	const char *version = word_of(root, "jsonrpc");
	if (!version || strcmp(version, "2.0") != 0 || !message->method ||
	    (!message->id && has_member(root, "id")))
		return RPC_INVALID_REQUEST;
	return !message->parameters && json_object_object_get(root, "params") ? RPC_INVALID_REQUEST : 0;
}

static void envelope_open(struct json_object *id, struct text *out)
{
	text_printf(out, "{\"jsonrpc\":\"2.0\",\"id\":");
	if (json_object_is_type(id, json_type_string))
		json_append_bytes(out, json_bytes(id));
	else
		text_printf(out, "%s", json_object_to_json_string(id));
}

void mcp_reply_format(struct json_object *id, const char *result, struct text *out)
{
	envelope_open(id, out);
	text_printf(out, ",\"result\":%s}\n", result);
}

void mcp_error_format(struct json_object *id, enum rpc_error code, const char *explanation, struct text *out)
{
	envelope_open(id, out);
	text_printf(out, ",\"error\":{\"code\":%d,\"message\":", code);
	json_append_string(out, explanation);
	text_printf(out, "}}\n");
}
