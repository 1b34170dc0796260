/* Carrying out a tool call in a named sandbox. What the sandbox returns is distrusted, and bounded. */
#pragma once

#include "launcher/mcp/tools.h"
#include "launcher/named/capture.h"

/* Each `result` gets the JSON of a CallToolResult. */

/* Returns the process that is at work on the call; or NULL, with the result. */
struct capture *call_start(const struct entry *entry, const struct tool_call *call, struct text *result);
/* For one whose process has ended. */
void call_finish(const struct tool_call *call, const struct capture *capture, struct text *result);

/* A result that tells the model of a failure. */
void call_fail(const char *explanation, struct text *result);
