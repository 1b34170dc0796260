#include "launcher/mcp/server.h"

#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/memory.h"
#include "launcher/host_file.h"
#include "launcher/mcp/call.h"
#include "launcher/mcp/message.h"
#include "launcher/refuse.h"

#define MAX_RUNNING_CALLS 16
/* While the calls in hand number or hold this much, no more input is read. */
#define MAX_HELD_CALLS 256
#define MAX_HELD_BYTES MCP_MAX_MESSAGE_BYTES
#define READ_BYTES 65536

/* The latest first. */
static const char *const protocol_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

struct job {
	TAILQ_ENTRY(job) link;
	struct mcp_message message;
	size_t message_bytes;
	struct tool_call call;
	struct capture *capture; /* NULL while it waits for its turn */
};

struct server {
	const struct entry *entry;
	struct text line;
	bool line_is_too_long;
	bool input_has_ended;
	TAILQ_HEAD(, job) jobs; /* in order of arrival; those that run come first */
	size_t job_count;
	size_t held_bytes;
};

static int line_send(const struct text *line)
{
	TRY(text_status(line));
	return host_file_write(STDOUT_FILENO, bytes_of_text(line));
}

static int reply_send(struct json_object *id, const struct text *result)
{
	TRY(text_status(result));
	OWNED(text) line = {0};
	mcp_reply_format(id, text_string(result), &line);
	return line_send(&line);
}

static int error_send(struct json_object *id, enum rpc_error code, const char *explanation)
{
	OWNED(text) line = {0};
	mcp_error_format(id, code, explanation, &line);
	return line_send(&line);
}

static void job_free(struct server *server, struct job *job)
{
	TAILQ_REMOVE(&server->jobs, job, link);
	server->job_count--;
	server->held_bytes -= job->message_bytes;
	capture_cleanup(&job->capture);
	mcp_message_cleanup(&job->message);
	memory_free(job);
}

static int job_answer(struct server *server, struct job *job, const struct text *result)
{
	const int error = reply_send(job->message.id, result);
	job_free(server, job);
	return error;
}

/*
 * Only commands overlap, so a call sees what an earlier write_file wrote even if the client has not waited.
 */
static int jobs_start(struct server *server)
{
	size_t running_count = 0;
	struct job *job;
	struct job *next;
	TAILQ_FOREACH_SAFE (job, &server->jobs, link, next) {
		OWNED(text) result = {0};
		if (!job->capture)
			job->capture = call_start(server->entry, &job->call, &result);
		if (!job->capture)
			TRY(job_answer(server, job, &result));
		else if (job->call.tool != TOOL_RUN_COMMAND || ++running_count == MAX_RUNNING_CALLS)
			break;
	}
	return 0;
}

static int tool_call_accept(struct server *server, struct mcp_message *message)
{
	struct tool_call call;
	OWNED(text) complaint = {0};
	const int error = tool_call_parse(message->parameters, &call, &complaint);
	if (error == -ENOENT)
		return error_send(message->id, RPC_INVALID_PARAMS, text_string(&complaint));
	if (error < 0) {
		OWNED(text) result = {0};
		call_fail(text_string(&complaint), &result);
		return reply_send(message->id, &result);
	}

	struct job *job = memory_new(struct job);
	if (!job)
		return -ENOMEM;
	*job = (struct job){.message = *message, .message_bytes = server->line.length, .call = call};
	message->root = NULL;
	TAILQ_INSERT_TAIL(&server->jobs, job, link);
	server->job_count++;
	server->held_bytes += job->message_bytes;
	return 0;
}

/* A cancelled request gets no reply. */
static void job_cancel(struct server *server, struct json_object *parameters)
{
	struct json_object *id = parameters ? json_object_object_get(parameters, "requestId") : NULL;
	struct job *job;
	TAILQ_FOREACH (job, &server->jobs, link) {
		if (json_object_equal(job->message.id, id)) {
			job_free(server, job);
			return;
		}
	}
}

static void greeting_format(const struct entry *entry, struct json_object *parameters, struct text *result)
{
	const char *wanted =
	        json_object_get_string(json_member(parameters, "protocolVersion", json_type_string));
	const char *version = protocol_versions[0];
	for (size_t i = 0; wanted && i < ARRAY_SIZE(protocol_versions); i++)
		if (strcmp(wanted, protocol_versions[i]) == 0)
			version = protocol_versions[i];

	OWNED(text) instructions = {0};
	text_printf(&instructions,
	            "These tools act in a Linux sandbox, whose rules cannot be changed from here. The "
	            "project is in %s.",
	            entry->record.folder);
	if (entry->record.stage)
		text_printf(&instructions,
		            " Changes to files are staged, and reach the host when the user runs 'sentry "
		            "apply %s' after this session.",
		            entry->record.stage);
	text_printf(result,
	            "{\"protocolVersion\":\"%s\",\"capabilities\":{\"tools\":{}},"
	            "\"serverInfo\":{\"name\":\"sentry\",\"version\":\"" SENTRY_VERSION
	            "\"},\"instructions\":",
	            version);
	json_append_string(result, text_string(&instructions));
	text_printf(result, "}");
}

static int request_serve(struct server *server, struct mcp_message *message)
{
	OWNED(text) result = {0};
	if (strcmp(message->method, "tools/call") == 0)
		return tool_call_accept(server, message);
	if (strcmp(message->method, "initialize") == 0)
		greeting_format(server->entry, message->parameters, &result);
	else if (strcmp(message->method, "tools/list") == 0)
		tools_append_list(&result);
	else if (strcmp(message->method, "ping") == 0)
		text_printf(&result, "{}");
	else
		return error_send(message->id, RPC_METHOD_NOT_FOUND, "there is no such method");
	return reply_send(message->id, &result);
}

static int line_serve(struct server *server)
{
	const struct text *line = &server->line;
	TRY(text_status(line));
	if (server->line_is_too_long)
		return error_send(NULL, RPC_INVALID_REQUEST, "the message is longer than 16 MiB");
	if (strspn(text_string(line), " \t\r") == line->length)
		return 0;

	OWNED(mcp_message) message = {0};
	const int code = mcp_message_parse(bytes_of_text(line), &message);
	if (code == RPC_PARSE_ERROR)
		return error_send(NULL, code, "the line is not valid JSON in UTF-8");
	if (code < 0)
		return error_send(message.id, code, "the line is not one JSON-RPC 2.0 request");
	if (message.id)
		return request_serve(server, &message);
	if (message.method && strcmp(message.method, "notifications/cancelled") == 0)
		job_cancel(server, message.parameters);
	return 0;
}

static int line_end(struct server *server)
{
	const int error = line_serve(server);
	text_cleanup(&server->line);
	server->line = (struct text){0};
	server->line_is_too_long = false;
	return error;
}

static int input_read(struct server *server)
{
	static uint8_t chunk[READ_BYTES];
	const long length = host_call(SYS_read, STDIN_FILENO, chunk, sizeof chunk);
	if (length == -EAGAIN || length == -EINTR)
		return 0;
	server->input_has_ended = length <= 0;
	if (server->input_has_ended)
		return line_end(server);

	for (const uint8_t *start = chunk; start < chunk + length;) {
		const uint8_t *newline = memchr(start, '\n', chunk + length - start);
		const struct bytes piece = {start, (newline ? newline : chunk + length) - start};
		server->line_is_too_long |= server->line.length + piece.length > MCP_MAX_MESSAGE_BYTES;
		if (!server->line_is_too_long)
			text_append(&server->line, piece);
		if (newline)
			TRY(line_end(server));
		start += piece.length + 1;
	}
	return 0;
}

static int jobs_serve(struct server *server, const struct pollfd *watches)
{
	for (struct job *job = TAILQ_FIRST(&server->jobs), *next; job && job->capture; job = next) {
		next = TAILQ_NEXT(job, link);
		OWNED(text) result = {0};
		if (capture_serve(job->capture, watches)) {
			call_finish(&job->call, job->capture, &result);
			TRY(job_answer(server, job, &result));
		}
		watches += CAPTURE_SOURCE_COUNT;
	}
	return 0;
}

static int round_serve(struct server *server)
{
	enum {
		WATCH_INPUT,
		WATCH_OUTPUT,
		WATCH_FIRST_JOB
	};
	const bool wants_input = !server->input_has_ended && server->job_count < MAX_HELD_CALLS &&
	                         server->held_bytes < MAX_HELD_BYTES;
	struct pollfd watches[WATCH_FIRST_JOB + MAX_RUNNING_CALLS * CAPTURE_SOURCE_COUNT] = {
	        [WATCH_INPUT] = {wants_input ? STDIN_FILENO : -1, .events = POLLIN},
	        [WATCH_OUTPUT] = {.fd = STDOUT_FILENO},
	};
	size_t count = WATCH_FIRST_JOB;
	for (const struct job *job = TAILQ_FIRST(&server->jobs); job && job->capture;
	     job = TAILQ_NEXT(job, link)) {
		capture_watch(job->capture, watches + count);
		count += CAPTURE_SOURCE_COUNT;
	}
	if (poll(watches, count, -1) < 0)
		return errno == EINTR ? 0 : -errno;

	if (watches[WATCH_OUTPUT].revents)
		return -EPIPE;
	TRY(jobs_serve(server, watches + WATCH_FIRST_JOB));
	if (watches[WATCH_INPUT].revents)
		TRY(input_read(server));
	return jobs_start(server);
}

int mcp_serve(const struct entry *entry)
{
	struct server server = {.entry = entry};
	TAILQ_INIT(&server.jobs);
	int error = 0;
	while (error == 0 && (!server.input_has_ended || server.job_count > 0))
		error = round_serve(&server);

	for (struct job *job = TAILQ_FIRST(&server.jobs), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		job_free(&server, job);
	}
	text_cleanup(&server.line);
	return error < 0 && error != -EPIPE ? REFUSE("cannot serve the MCP client: %s", error_text(error))
	                                    : 0;
}
