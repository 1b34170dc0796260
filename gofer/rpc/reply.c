#include "gofer/rpc/reply.h"

#include <sys/stat.h>

#define NANOSECONDS_PER_SECOND 1000000000U

int gofer_status_decode(struct reader *reader, int32_t *out)
{
	int32_t status;
	TRY(reader_i32(reader, &status));
	/* Higher numbers are the kernel's own, such as those that restart a call. */
	if (status > 0 || status < -EHWPOISON)
		return -EBADMSG;
	*out = status;
	return 0;
}

void gofer_greeting_encode(struct writer *writer, const struct gofer_greeting *greeting)
{
	writer_u32(writer, greeting->version);
	writer_u32(writer, greeting->user);
	writer_u32(writer, greeting->group);
	writer_u32(writer, greeting->handle_count);
	writer_u32(writer, greeting->root_count);
	writer_u32(writer, greeting->traits);
}

int gofer_greeting_decode(struct reader *reader, struct gofer_greeting *out)
{
	struct gofer_greeting greeting;
	TRY(reader_u32(reader, &greeting.version));
	if (greeting.version != GOFER_PROTOCOL_VERSION)
		return -EPROTONOSUPPORT;
	TRY(reader_u32(reader, &greeting.user));
	TRY(reader_u32(reader, &greeting.group));
	TRY(reader_u32(reader, &greeting.handle_count));
	TRY(reader_u32(reader, &greeting.root_count));
	TRY(reader_u32(reader, &greeting.traits));
	if (greeting.handle_count > GOFER_MAX_HANDLES || greeting.root_count > greeting.handle_count)
		return -EBADMSG;
	*out = greeting;
	return 0;
}

static void time_encode(struct writer *writer, struct gofer_time time)
{
	writer_u64(writer, time.seconds);
	writer_u32(writer, time.nanoseconds);
}

static int time_decode(struct reader *reader, struct gofer_time *time)
{
	TRY(reader_i64(reader, &time->seconds));
	TRY(reader_u32(reader, &time->nanoseconds));
	return time->nanoseconds < NANOSECONDS_PER_SECOND ? 0 : -EBADMSG;
}

void gofer_attributes_encode(struct writer *writer, const struct gofer_attributes *attributes)
{
	writer_u64(writer, attributes->device);
	writer_u64(writer, attributes->inode);
	writer_u64(writer, attributes->size_bytes);
	writer_u64(writer, attributes->blocks);
	writer_u32(writer, attributes->mode);
	writer_u32(writer, attributes->link_count);
	writer_u32(writer, attributes->user);
	writer_u32(writer, attributes->group);
	time_encode(writer, attributes->access_time);
	time_encode(writer, attributes->modify_time);
	time_encode(writer, attributes->change_time);
	time_encode(writer, attributes->birth_time);
}

static bool mode_is_valid(uint32_t mode)
{
	if (mode & ~(S_IFMT | ALLPERMS))
		return false;
	return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode) || S_ISSOCK(mode) ||
	       S_ISCHR(mode) || S_ISBLK(mode);
}

int gofer_attributes_decode(struct reader *reader, struct gofer_attributes *out)
{
	struct gofer_attributes attributes;
	TRY(reader_u64(reader, &attributes.device));
	TRY(reader_u64(reader, &attributes.inode));
	TRY(reader_u64(reader, &attributes.size_bytes));
	TRY(reader_u64(reader, &attributes.blocks));
	TRY(reader_u32(reader, &attributes.mode));
	TRY(reader_u32(reader, &attributes.link_count));
	TRY(reader_u32(reader, &attributes.user));
	TRY(reader_u32(reader, &attributes.group));
	TRY(time_decode(reader, &attributes.access_time));
	TRY(time_decode(reader, &attributes.modify_time));
	TRY(time_decode(reader, &attributes.change_time));
	TRY(time_decode(reader, &attributes.birth_time));
	if (!mode_is_valid(attributes.mode) || attributes.size_bytes > INT64_MAX)
		return -EBADMSG;
	*out = attributes;
	return 0;
}

void gofer_usage_encode(struct writer *writer, const struct gofer_usage *usage)
{
	writer_u64(writer, usage->block_bytes);
	writer_u64(writer, usage->blocks);
	writer_u64(writer, usage->free_blocks);
	writer_u64(writer, usage->available_blocks);
	writer_u64(writer, usage->files);
	writer_u64(writer, usage->free_files);
}

int gofer_usage_decode(struct reader *reader, struct gofer_usage *out)
{
	struct gofer_usage usage;
	TRY(reader_u64(reader, &usage.block_bytes));
	TRY(reader_u64(reader, &usage.blocks));
	TRY(reader_u64(reader, &usage.free_blocks));
	TRY(reader_u64(reader, &usage.available_blocks));
	TRY(reader_u64(reader, &usage.files));
	TRY(reader_u64(reader, &usage.free_files));
	*out = usage;
	return 0;
}
