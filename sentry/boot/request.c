#include "sentry/boot/request.h"

#include <string.h>

#include "abi/signal.h"
#include "base/memory.h"
#include "base/owned.h"

void container_request_encode(const struct container_request *request, struct writer *writer)
{
	writer_u8(writer, request->kind);
	writer_string(writer, request->container_id ? request->container_id : "");
	writer_u32(writer, request->signal);
	limits_encode(&request->limits, writer);
	writer_blob(writer, request->question);
}

int container_request_decode(struct bytes wire, struct container_request *out)
{
	struct reader reader = reader_over(wire);
	struct container_request request = {0};

	request.kind = TRY(reader_choice(&reader, REQUEST_KIND_COUNT));
	TRY(reader_string(&reader, &request.container_id));
	TRY(reader_u32(&reader, &request.signal));
	TRY(limits_decode(&reader, &request.limits));
	TRY(reader_blob(&reader, &request.question));
	TRY(reader_expect_end(&reader));
	if (request.signal > LX_SIGNAL_MAX)
		return -EINVAL;

	*out = request;
	return 0;
}

void container_reply_encode(const struct container_reply *reply, struct writer *writer)
{
	writer_u8(writer, reply->state);
	writer_u32(writer, reply->task_count);
	writer_u64(writer, reply->memory_bytes);
	writer_u64(writer, reply->oom_kill_count);
	writer_blob(writer, bytes_of_text(&reply->answer));
	writer_u32(writer, reply->process_count);
	for (uint32_t i = 0; i < reply->process_count; i++) {
		const struct process_summary *process = &reply->processes[i];
		writer_u32(writer, process->id);
		writer_u32(writer, process->parent_id);
		writer_u32(writer, process->user_id);
		writer_u64(writer, process->cpu_ns);
		writer_string(writer, process->command);
	}
}

static int process_summary_decode(struct reader *reader, struct process_summary *process)
{
	const char *command;
	TRY(reader_i32(reader, &process->id));
	TRY(reader_i32(reader, &process->parent_id));
	TRY(reader_u32(reader, &process->user_id));
	TRY(reader_u64(reader, &process->cpu_ns));
	TRY(reader_string(reader, &command));
	if (strlen(command) >= sizeof process->command)
		return -EBADMSG;
	memcpy(process->command, command, strlen(command) + 1);
	return 0;
}

int container_reply_decode(struct bytes wire, struct container_reply *out)
{
	struct reader reader = reader_over(wire);
	OWNED(container_reply) reply = {0};

	reply.state = TRY(reader_choice(&reader, CONTAINER_STATE_COUNT));
	TRY(reader_u32(&reader, &reply.task_count));
	TRY(reader_u64(&reader, &reply.memory_bytes));
	TRY(reader_u64(&reader, &reply.oom_kill_count));
	struct bytes answer;
	TRY(reader_blob(&reader, &answer));
	text_append(&reply.answer, answer);
	TRY(text_status(&reply.answer));
	TRY(reader_array(&reader, REQUEST_MAX_PROCESSES, sizeof *reply.processes, &reply.process_count,
	                 &reply.processes));
	for (uint32_t i = 0; i < reply.process_count; i++)
		TRY(process_summary_decode(&reader, &reply.processes[i]));
	TRY(reader_expect_end(&reader));

	*out = reply;
	memset(&reply, 0, sizeof reply);
	return 0;
}

void container_reply_cleanup(struct container_reply *reply)
{
	memory_free(reply->processes);
	text_cleanup(&reply->answer);
}
