#include "sentry/boot/process_description.h"

#include "base/memory.h"

static void stream_encode(const struct stream_description *stream, struct writer *writer)
{
	writer_u8(writer, stream->kind);
	writer_u8(writer, stream->readable);
	writer_u8(writer, stream->writable);
	writer_u8(writer, stream->appends);
	writer_u8(writer, stream->same_as);
}

static int stream_decode(struct reader *reader, struct stream_description streams[], unsigned number)
{
	struct stream_description *stream = &streams[number];
	stream->kind = TRY(reader_choice(reader, STREAM_KIND_COUNT));
	TRY(reader_bool(reader, &stream->readable));
	TRY(reader_bool(reader, &stream->writable));
	TRY(reader_bool(reader, &stream->appends));
	stream->same_as = TRY(reader_choice(reader, number + 1));
	return streams[stream->same_as].kind == stream->kind ? 0 : -EBADMSG;
}

static void rights_encode(const struct process_description *process, struct writer *writer)
{
	writer_u32(writer, process->user_id);
	writer_u32(writer, process->group_id);
	writer_u32(writer, process->group_count);
	for (uint32_t i = 0; i < process->group_count; i++)
		writer_u32(writer, process->groups[i]);

	const struct capability_description *capabilities = &process->capabilities;
	writer_u8(writer, capabilities->are_given);
	writer_u64(writer, capabilities->bounding);
	writer_u64(writer, capabilities->effective);
	writer_u64(writer, capabilities->permitted);
	writer_u64(writer, capabilities->inheritable);
	writer_u64(writer, capabilities->ambient);
	writer_u8(writer, process->no_new_privs);
	writer_blob(writer, process->seccomp_program);
}

static int rights_decode(struct reader *reader, struct process_description *process)
{
	TRY(reader_u32(reader, &process->user_id));
	TRY(reader_u32(reader, &process->group_id));
	TRY(reader_array(reader, PROCESS_MAX_GROUPS, sizeof *process->groups, &process->group_count,
	                 &process->groups));
	for (uint32_t i = 0; i < process->group_count; i++)
		TRY(reader_u32(reader, &process->groups[i]));

	struct capability_description *capabilities = &process->capabilities;
	TRY(reader_bool(reader, &capabilities->are_given));
	TRY(reader_u64(reader, &capabilities->bounding));
	TRY(reader_u64(reader, &capabilities->effective));
	TRY(reader_u64(reader, &capabilities->permitted));
	TRY(reader_u64(reader, &capabilities->inheritable));
	TRY(reader_u64(reader, &capabilities->ambient));
	TRY(reader_bool(reader, &process->no_new_privs));
	return reader_blob(reader, &process->seccomp_program);
}

static void attributes_encode(const struct process_description *process, struct writer *writer)
{
	writer_u32(writer, process->given_resource_limits);
	for (unsigned i = 0; i < HOST_RESOURCE_LIMIT_COUNT; i++) {
		writer_u64(writer, process->resource_limits[i].soft);
		writer_u64(writer, process->resource_limits[i].hard);
	}
	writer_u8(writer, process->umask_is_given);
	writer_u32(writer, process->umask);
	writer_u32(writer, process->oom_score_adjustment);
	writer_u8(writer, process->leads_session);
	writer_u8(writer, process->awaits_start);
}

static int attributes_decode(struct reader *reader, struct process_description *process)
{
	TRY(reader_u32(reader, &process->given_resource_limits));
	for (unsigned i = 0; i < HOST_RESOURCE_LIMIT_COUNT; i++) {
		TRY(reader_u64(reader, &process->resource_limits[i].soft));
		TRY(reader_u64(reader, &process->resource_limits[i].hard));
	}
	TRY(reader_bool(reader, &process->umask_is_given));
	TRY(reader_u32(reader, &process->umask));
	TRY(reader_i32(reader, &process->oom_score_adjustment));
	TRY(reader_bool(reader, &process->leads_session));
	return reader_bool(reader, &process->awaits_start);
}

void process_description_encode(const struct process_description *process, struct writer *writer)
{
	string_list_encode(process->arguments, writer);
	writer_u8(writer, process->action);
	writer_u64(writer, process->file_offset);
	writer_u64(writer, process->file_length);
	string_list_encode(process->environment, writer);
	writer_u8(writer, process->finds_home);
	writer_string(writer, process->working_folder);
	writer_u8(writer, process->makes_working_folder);
	rights_encode(process, writer);
	attributes_encode(process, writer);

	writer_u8(writer, process->extra_stream_count);
	for (uint32_t i = 0; i < process_stream_count(process); i++)
		stream_encode(&process->streams[i], writer);
}

int process_description_decode(struct reader *reader, struct process_description *process)
{
	TRY(string_list_decode(reader, &process->arguments));
	process->action = TRY(reader_choice(reader, ACTION_COUNT));
	TRY(reader_u64(reader, &process->file_offset));
	TRY(reader_u64(reader, &process->file_length));
	TRY(string_list_decode(reader, &process->environment));
	TRY(reader_bool(reader, &process->finds_home));
	TRY(reader_string(reader, &process->working_folder));
	TRY(reader_bool(reader, &process->makes_working_folder));
	TRY(rights_decode(reader, process));
	TRY(attributes_decode(reader, process));

	process->extra_stream_count = TRY(reader_choice(reader, PROCESS_MAX_STREAMS - STDIO_COUNT + 1));
	for (uint32_t i = 0; i < process_stream_count(process); i++)
		TRY(stream_decode(reader, process->streams, i));
	return 0;
}

void process_description_cleanup(struct process_description *process)
{
	memory_free(process->arguments.strings);
	memory_free(process->environment.strings);
	memory_free(process->groups);
}
