/*
 * The tools that `sentry mcp` offers, and their arguments. None of those reaches the host or the policy. The
 * parser is pure, and distrusts its input.
 */
#pragma once

#include "launcher/json.h"

#define TOOL_DEFAULT_TIMEOUT_SECONDS 120
#define TOOL_MAX_TIMEOUT_SECONDS 86400
/* One more byte than this is read, and must fit an excerpt. */
#define TOOL_MAX_READ_BYTES 32000
#define TOOL_MAX_DIFF_BYTES 65536

enum tool {
	TOOL_RUN_COMMAND,
	TOOL_READ_FILE,
	TOOL_WRITE_FILE,
	TOOL_SHOW_DIFF,
	TOOL_COUNT,
};

enum argument {
	ARGUMENT_COMMAND,
	ARGUMENT_STDIN,
	ARGUMENT_WORKDIR,
	ARGUMENT_TIMEOUT,
	ARGUMENT_PATH,
	ARGUMENT_OFFSET,
	ARGUMENT_CONTENT,
	ARGUMENT_PATCH,
	ARGUMENT_COUNT,
};

struct tool_call {
	enum tool tool;
	struct json_object *arguments[ARGUMENT_COUNT]; /* borrowed, and checked; NULL if not given */
};

/* Appends the result of tools/list. */
void tools_append_list(struct text *out);

/*
 * Reads the parameters of tools/call. Fails with -ENOENT for an unknown tool, and -EINVAL for bad arguments.
 */
MUST_CHECK int tool_call_parse(struct json_object *parameters, struct tool_call *out, struct text *complaint);
