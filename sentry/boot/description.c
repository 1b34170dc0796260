#include "sentry/boot/description.h"

#include "base/memory.h"

/* Changes with the layout, so that programs from different builds refuse each other. */
#define WIRE_VERSION 1
/* A length and a NUL. */
#define SHORTEST_STRING_BYTES 5

static int reader_choice(struct reader *reader, unsigned choice_count)
{
	uint8_t choice;
	TRY(reader_u8(reader, &choice));
	return choice < choice_count ? choice : -EBADMSG;
}

static void string_list_encode(struct string_list list, struct writer *writer)
{
	writer_u32(writer, list.count);
	for (uint32_t i = 0; i < list.count; i++)
		writer_string(writer, list.strings[i]);
}

static int string_list_decode(struct reader *reader, struct string_list *list)
{
	TRY(reader_u32(reader, &list->count));
	if (list->count > reader->rest.length / SHORTEST_STRING_BYTES)
		return -EBADMSG;
	list->strings = memory_array((size_t)list->count + 1, sizeof *list->strings);
	if (!list->strings)
		return -ENOMEM;
	for (uint32_t i = 0; i < list->count; i++)
		TRY(reader_string(reader, &list->strings[i]));
	return 0;
}

static void mount_encode(const struct mount_description *mount, struct writer *writer)
{
	writer_u8(writer, mount->kind);
	writer_string(writer, mount->destination);
	writer_string(writer, mount->kind == MOUNT_SYMLINK ? mount->link_target : "");
	writer_u8(writer, mount->read_only);
	writer_u8(writer, mount->system);
	writer_u32(writer, mount->mode);
	writer_u32(writer, mount->user_id);
	writer_u32(writer, mount->group_id);
}

static int mount_decode(struct reader *reader, struct mount_description *mount)
{
	mount->kind = TRY(reader_choice(reader, MOUNT_KIND_COUNT));
	TRY(reader_string(reader, &mount->destination));
	TRY(reader_string(reader, &mount->link_target));
	TRY(reader_bool(reader, &mount->read_only));
	TRY(reader_bool(reader, &mount->system));
	TRY(reader_u32(reader, &mount->mode));
	TRY(reader_u32(reader, &mount->user_id));
	TRY(reader_u32(reader, &mount->group_id));
	return mount->destination[0] == '/' ? 0 : -EBADMSG;
}

static int mounts_decode(struct reader *reader, struct description *description)
{
	TRY(reader_u32(reader, &description->mount_count));
	if (description->mount_count == 0 || description->mount_count > DESCRIPTION_MAX_MOUNTS)
		return -EBADMSG;
	description->mounts = memory_array(description->mount_count, sizeof *description->mounts);
	if (!description->mounts)
		return -ENOMEM;
	for (uint32_t i = 0; i < description->mount_count; i++)
		TRY(mount_decode(reader, &description->mounts[i]));
	return 0;
}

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

static void host_facts_encode(const struct host_facts *host, struct writer *writer)
{
	writer_u32(writer, host->cpu_count);
	writer_string(writer, host->cpuinfo);
	writer_u64(writer, host->memory_bytes);
	writer_u8(writer, host->tsc_is_clock);
	writer_u64(writer, host->hwcap);
	writer_u64(writer, host->hwcap2);
	writer_u64(writer, host->min_signal_stack_bytes);
	writer_u32(writer, host->descriptor_limit);
	writer_u32(writer, host->user_id);
	writer_u32(writer, host->group_id);
	for (unsigned i = 0; i < HOST_RESOURCE_LIMIT_COUNT; i++) {
		writer_u64(writer, host->resource_limits[i].soft);
		writer_u64(writer, host->resource_limits[i].hard);
	}
	writer_u32(writer, host->umask);
}

static int host_facts_decode(struct reader *reader, struct host_facts *host)
{
	TRY(reader_u32(reader, &host->cpu_count));
	TRY(reader_string(reader, &host->cpuinfo));
	TRY(reader_u64(reader, &host->memory_bytes));
	TRY(reader_bool(reader, &host->tsc_is_clock));
	TRY(reader_u64(reader, &host->hwcap));
	TRY(reader_u64(reader, &host->hwcap2));
	TRY(reader_u64(reader, &host->min_signal_stack_bytes));
	TRY(reader_u32(reader, &host->descriptor_limit));
	TRY(reader_u32(reader, &host->user_id));
	TRY(reader_u32(reader, &host->group_id));
	for (unsigned i = 0; i < HOST_RESOURCE_LIMIT_COUNT; i++) {
		TRY(reader_u64(reader, &host->resource_limits[i].soft));
		TRY(reader_u64(reader, &host->resource_limits[i].hard));
	}
	TRY(reader_u32(reader, &host->umask));
	return host->cpu_count >= 1 && host->cpu_count <= HOST_MAX_CPUS ? 0 : -EBADMSG;
}

void description_encode(const struct description *description, struct writer *writer)
{
	writer_u32(writer, WIRE_VERSION);
	writer_u8(writer, description->platform);
	writer_u8(writer, description->trace_syscalls);
	writer_u8(writer, description->verbose);
	writer_u8(writer, description->no_rewrite);
	writer_string(writer, description->hostname);
	writer_u64(writer, description->memory_limit_bytes);

	writer_u32(writer, description->mount_count);
	for (uint32_t i = 0; i < description->mount_count; i++)
		mount_encode(&description->mounts[i], writer);

	string_list_encode(description->arguments, writer);
	string_list_encode(description->environment, writer);
	writer_string(writer, description->working_folder);
	writer_u32(writer, description->user_id);
	writer_u32(writer, description->group_id);

	for (unsigned i = 0; i < STDIO_COUNT; i++)
		stream_encode(&description->streams[i], writer);
	host_facts_encode(&description->host, writer);
}

int description_decode(struct bytes wire, struct description *out)
{
	struct reader reader = reader_over(wire);
	OWNED(description) description = {0};

	uint32_t version;
	TRY(reader_u32(&reader, &version));
	if (version != WIRE_VERSION)
		return -EPROTONOSUPPORT;
	description.platform = TRY(reader_choice(&reader, PLATFORM_PTRACE + 1));
	TRY(reader_bool(&reader, &description.trace_syscalls));
	TRY(reader_bool(&reader, &description.verbose));
	TRY(reader_bool(&reader, &description.no_rewrite));
	TRY(reader_string(&reader, &description.hostname));
	TRY(reader_u64(&reader, &description.memory_limit_bytes));

	TRY(mounts_decode(&reader, &description));

	TRY(string_list_decode(&reader, &description.arguments));
	TRY(string_list_decode(&reader, &description.environment));
	TRY(reader_string(&reader, &description.working_folder));
	TRY(reader_u32(&reader, &description.user_id));
	TRY(reader_u32(&reader, &description.group_id));
	if (description.arguments.count == 0)
		return -EBADMSG;

	for (unsigned i = 0; i < STDIO_COUNT; i++)
		TRY(stream_decode(&reader, description.streams, i));
	TRY(host_facts_decode(&reader, &description.host));
	TRY(reader_expect_end(&reader));

	*out = description;
	description = (struct description){0};
	return 0;
}

void description_cleanup(struct description *description)
{
	memory_free(description->mounts);
	memory_free(description->arguments.strings);
	memory_free(description->environment.strings);
}
