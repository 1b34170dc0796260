#include <string.h>

#include "launcher/mcp/message.h"
#include "launcher/mcp/tools.h"
#include "tests/fuzz/fuzz.h"

/* Whatever comes in, the reply is one line of JSON. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(mcp_message) message = {0};
	OWNED(text) complaint = {0};
	struct tool_call call;
	if (mcp_message_parse((struct bytes){data, size}, &message) == 0)
		CHECK((tool_call_parse(message.parameters, &call, &complaint) < 0) == (complaint.length > 0));

	OWNED(text) reply = {0};
	OWNED(json_object) *parsed = NULL;
	mcp_error_format(message.id, RPC_INVALID_PARAMS, text_string(&complaint), &reply);
	CHECK(json_parse(bytes_of_text(&reply), &parsed) == 0);
	CHECK(strchr(reply.data, '\n') == reply.data + reply.length - 1);
	return 0;
}
