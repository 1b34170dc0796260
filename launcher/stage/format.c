#include "launcher/stage/format.h"

#include <string.h>

#include "base/memory.h"
#include "base/timer.h"
#include "launcher/stage/disk.h"

#define HEADER_START "sentry stage "
#define TEXT_OF(number) #number
#define VERSION_LINE(number) TEXT_OF(number) "\n"
#define FIRST_BUFFER_BYTES (64 * KIB)

void format_header_encode(struct writer *writer)
{
	writer_bytes(writer, bytes_of_string(HEADER_START VERSION_LINE(STAGE_FORMAT_VERSION)));
}

static bool text_follows(struct reader *reader, const char *text)
{
	struct bytes found;
	return reader_bytes(reader, strlen(text), &found) == 0 && memcmp(found.data, text, found.length) == 0;
}

int format_header_decode(struct reader *reader)
{
	if (!text_follows(reader, HEADER_START))
		return -EBADMSG;
	return text_follows(reader, VERSION_LINE(STAGE_FORMAT_VERSION)) ? 0 : -EPROTONOSUPPORT;
}

void format_time_encode(struct writer *writer, struct timespec time)
{
	writer_u64(writer, time.tv_sec);
	writer_u32(writer, time.tv_nsec);
}

int format_time_decode(struct reader *reader, struct timespec *out)
{
	int64_t seconds;
	uint32_t nanoseconds;
	TRY(reader_i64(reader, &seconds));
	TRY(reader_u32(reader, &nanoseconds));
	if (nanoseconds >= NS_PER_SECOND)
		return -EBADMSG;
	*out = (struct timespec){seconds, nanoseconds};
	return 0;
}

int format_path_decode(struct reader *reader, const char **out)
{
	const char *path;
	TRY(reader_string(reader, &path));
	if (path[0] != '/' || strlen(path) >= PATH_MAX)
		return -EBADMSG;
	for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
		const size_t length = strcspn(slash + 1, "/");
		if (length <= strlen("..") && strspn(slash + 1, ".") == length)
			return -EBADMSG;
	}
	*out = path;
	return 0;
}

int format_count_decode(struct reader *reader, uint32_t most, uint32_t *out)
{
	uint32_t count;
	TRY(reader_u32(reader, &count));
	if (count > most || count > reader->rest.length)
		return -EBADMSG;
	*out = count;
	return 0;
}

static int rank_of(char character)
{
	return character == '\0' ? 0 : character == '/' ? 1 : (unsigned char)character + 1;
}

int format_path_compare(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	return rank_of(*a) - rank_of(*b);
}

int format_store(int folder, const char *name, void (*encode)(const void *, struct writer *),
                 const void *source)
{
	for (size_t capacity = FIRST_BUFFER_BYTES; capacity <= STAGE_MAX_FILE_BYTES; capacity *= 2) {
		SCOPED uint8_t *buffer = memory_alloc_uninitialised(capacity);
		if (!buffer)
			return -ENOMEM;
		struct writer writer = writer_over(buffer, capacity);
		encode(source, &writer);
		struct bytes content;
		if (writer_finish(&writer, &content) == 0)
			return disk_store(folder, name, content);
	}
	return -EFBIG;
}
