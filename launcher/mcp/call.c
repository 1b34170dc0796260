#include "launcher/mcp/call.h"

#include <fcntl.h>

#include "base/log.h"
#include "base/timer.h"
#include "launcher/stage/stage.h"

_Static_assert(TOOL_MAX_READ_BYTES < 2 * EXCERPT_HALF_BYTES, "what is read is kept whole");

/* The command is $0. The test is the shell's own, so no third program runs. */
#define SHELL_CHOICE "command -v bash >/dev/null && exec bash -c -- \"$0\" bash; exec /bin/sh -c -- \"$0\" sh"

static struct text *complaints;

/* `structured` is JSON, or NULL. A second text is left out if it is empty. */
static void result_format(struct bytes first, struct bytes second, const char *structured, bool is_error,
                          struct text *result)
{
	text_printf(result, "{\"content\":[{\"type\":\"text\",\"text\":");
	json_append_bytes(result, first);
	if (second.length > 0) {
		text_printf(result, "},{\"type\":\"text\",\"text\":");
		json_append_bytes(result, second);
	}
	text_printf(result, "}],");
	if (structured)
		text_printf(result, "\"structuredContent\":%s,", structured);
	text_printf(result, "\"isError\":%s}", is_error ? "true" : "false");
}

void call_fail(const char *explanation, struct text *result)
{
	result_format(bytes_of_string(explanation), (struct bytes){0}, NULL, true, result);
}

static void complaint_keep(const char *message)
{
	text_printf(complaints, "%s\n", message);
}

static void diff_show(const struct entry *entry, const struct tool_call *call, struct text *result)
{
	if (!entry->record.stage) {
		call_fail(
		        "there is no diff: this sandbox has no stage, so its writes go straight to the host",
		        result);
		return;
	}
	struct json_object *patch = call->arguments[ARGUMENT_PATCH];
	OWNED(text) diff = {0};
	OWNED(text) messages = {0};
	complaints = &messages;
	log_sink = complaint_keep;
	const int error = stage_diff_append(entry->record.stage, !patch || json_object_get_boolean(patch),
	                                    TOOL_MAX_DIFF_BYTES, &diff);
	log_sink = NULL;
	complaints = NULL;
	if (error < 0)
		call_fail(text_string(&messages), result);
	else
		result_format(diff.length ? bytes_of_text(&diff) : bytes_of_string("no changes"),
		              bytes_of_text(&messages), NULL, false, result);
}

/* Returns a memfd that the sandbox cannot change. */
static int input_store(struct bytes input)
{
	OWNED(host_fd) file = {TRY(host_memfd_new("stdin", 0))};
	if ((size_t)TRY(host_call(SYS_pwrite64, file.number, input.data, input.length, 0)) != input.length)
		return -ENOSPC;
	TRY(host_call(SYS_fcntl, file.number, F_ADD_SEALS,
	              F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_WRITE | F_SEAL_SEAL));
	return host_fd_take(&file);
}

static int process_start(const struct entry *entry, const struct tool_call *call, struct capture **out)
{
	struct json_object *const *given = call->arguments;
	const char *const shell[] = {"/bin/sh", "-c", SHELL_CHOICE,
	                             json_object_get_string(given[ARGUMENT_COMMAND]), NULL};
	const char *const path[] = {json_object_get_string(given[ARGUMENT_PATH]), NULL};
	const int64_t seconds = given[ARGUMENT_TIMEOUT] ? json_object_get_int64(given[ARGUMENT_TIMEOUT])
	                                                : TOOL_DEFAULT_TIMEOUT_SECONDS;
	static const enum process_action actions[TOOL_COUNT] = {
	        [TOOL_READ_FILE] = ACTION_READ_FILE, [TOOL_WRITE_FILE] = ACTION_WRITE_FILE};
	const struct named_command command = {
	        .arguments = call->tool == TOOL_RUN_COMMAND ? shell : path,
	        .action = actions[call->tool],
	        .file_offset = json_object_get_int64(given[ARGUMENT_OFFSET]),
	        .file_length = TOOL_MAX_READ_BYTES + 1,
	        .folder = json_object_get_string(given[ARGUMENT_WORKDIR]),
	        .timeout_ns = seconds * NS_PER_SECOND,
	};
	OWNED(host_fd) input = {TRY(input_store(
	        json_bytes(given[call->tool == TOOL_WRITE_FILE ? ARGUMENT_CONTENT : ARGUMENT_STDIN])))};
	return capture_start(entry, &command, input.number, out);
}

struct capture *call_start(const struct entry *entry, const struct tool_call *call, struct text *result)
{
	if (call->tool == TOOL_SHOW_DIFF) {
		diff_show(entry, call, result);
		return NULL;
	}
	struct capture *capture = NULL;
	const int error = process_start(entry, call, &capture);
	if (error < 0) {
		OWNED(text) explanation = {0};
		text_printf(&explanation, "the server cannot start a process: %s", error_text(error));
		call_fail(text_string(&explanation), result);
	}
	return capture;
}

static void section_append(const char *heading, const struct excerpt *output, struct text *out)
{
	if (output->total_bytes == 0)
		return;
	text_printf(out, "%s", heading);
	excerpt_print(output, out);
	if (!out->failed && out->data[out->length - 1] != '\n')
		text_printf(out, "\n");
}

static void command_finish(const struct capture *capture, struct text *result)
{
	OWNED(text) shown = {0};
	section_append("", &capture->outputs[CAPTURE_STDOUT], &shown);
	section_append("[stderr]\n", &capture->outputs[CAPTURE_STDERR], &shown);
	text_printf(&shown, "[exit status %d]", capture->result.status);
	OWNED(text) structured = {0};
	capture_append_json(capture, &structured);
	result->failed |= shown.failed || structured.failed;
	result_format(bytes_of_text(&shown), (struct bytes){0}, text_string(&structured),
	              capture->result.status != 0, result);
}

static void read_finish(const struct tool_call *call, const struct capture *capture, struct text *note,
                        struct text *result)
{
	OWNED(text) contents = {0};
	excerpt_print(&capture->outputs[CAPTURE_STDOUT], &contents);
	struct bytes shown = bytes_of_text(&contents);
	if (shown.length > TOOL_MAX_READ_BYTES) {
		shown.length = whole_characters_length((struct bytes){shown.data, TOOL_MAX_READ_BYTES});
		text_printf(note, "[the file goes on; read on from offset %lu]",
		            json_object_get_int64(call->arguments[ARGUMENT_OFFSET]) + shown.length);
	}
	result->failed |= contents.failed;
	result_format(shown, bytes_of_text(note), NULL, false, result);
}

void call_finish(const struct tool_call *call, const struct capture *capture, struct text *result)
{
	if (call->tool == TOOL_RUN_COMMAND) {
		command_finish(capture, result);
		return;
	}
	OWNED(text) note = {0};
	section_append("", &capture->outputs[CAPTURE_STDERR], &note);
	if (capture->result.status != 0) {
		text_printf(&note, "%s", note.length ? "" : "it was killed");
		call_fail(text_string(&note), result);
	} else if (call->tool == TOOL_READ_FILE) {
		read_finish(call, capture, &note, result);
	} else {
		text_printf(&note, "wrote %zu bytes", json_bytes(call->arguments[ARGUMENT_CONTENT]).length);
		result_format(bytes_of_text(&note), (struct bytes){0}, NULL, false, result);
	}
}
