#include "gofer/rpc/request.h"

#include <string.h>

enum field {
	HANDLE = 1 << 0,
	NAME = 1 << 1,
	OTHER_HANDLE = 1 << 2,
	OTHER_NAME = 1 << 3,
	NEW_HANDLE = 1 << 4,
	FLAGS = 1 << 5,
	MODE = 1 << 6,
	OFFSET = 1 << 7,
	TIMES = 1 << 8,
	TEXT = 1 << 9,
	DATA = 1 << 10,
	STEPS = 1 << 11,
	OWNER = 1 << 12,
	LENGTH = 1 << 13,
};

static const struct format {
	unsigned fields;
	uint32_t known_flags;
} formats[GOFER_KIND_END] = {
        [GOFER_RELEASE] = {0, 0},
        [GOFER_WALK] = {HANDLE | FLAGS | STEPS, GOFER_OPEN_READ | GOFER_WALK_ASK_HIDDEN},
        [GOFER_STAT] = {HANDLE, 0},
        [GOFER_OPEN] = {HANDLE | FLAGS, GOFER_OPEN_READ | GOFER_OPEN_WRITE},
        [GOFER_READ_LINK] = {HANDLE, 0},
        [GOFER_LIST] = {HANDLE | FLAGS | OFFSET, GOFER_WATCH_FIRST},
        [GOFER_STAT_FILESYSTEM] = {HANDLE, 0},
        [GOFER_CREATE] = {HANDLE | NAME | NEW_HANDLE | MODE | OWNER, 0},
        [GOFER_CREATE_UNNAMED] = {HANDLE | NEW_HANDLE | MODE | OWNER, 0},
        [GOFER_MAKE_NODE] = {HANDLE | NAME | NEW_HANDLE | FLAGS | MODE | OWNER, GOFER_WATCH_FIRST},
        [GOFER_MAKE_SYMLINK] = {HANDLE | NAME | NEW_HANDLE | OWNER | TEXT, 0},
        [GOFER_LINK] = {HANDLE | NAME | OTHER_HANDLE, 0},
        [GOFER_REMOVE] = {HANDLE | NAME | FLAGS, GOFER_REMOVE_DIRECTORY},
        [GOFER_RENAME] = {HANDLE | NAME | OTHER_HANDLE | OTHER_NAME | FLAGS,
                          GOFER_RENAME_NO_REPLACE | GOFER_RENAME_EXCHANGE},
        [GOFER_SET_MODE] = {HANDLE | FLAGS | MODE | OWNER, GOFER_SET_OWNER},
        [GOFER_SET_TIMES] = {HANDLE | TIMES, 0},
        [GOFER_SYNC] = {HANDLE | FLAGS, GOFER_SYNC_FILESYSTEM},
        [GOFER_GET_XATTR] = {HANDLE | TEXT, 0},
        [GOFER_SET_XATTR] = {HANDLE | FLAGS | TEXT | DATA, GOFER_XATTR_CREATE | GOFER_XATTR_REPLACE},
        [GOFER_REMOVE_XATTR] = {HANDLE | TEXT, 0},
        [GOFER_LIST_XATTRS] = {HANDLE, 0},
        [GOFER_WATCH] = {HANDLE, 0},
        [GOFER_REPORT] = {NAME | FLAGS | OFFSET | TEXT | DATA,
                          GOFER_REPORT_EXEC | GOFER_REPORT_DENIAL | GOFER_REPORT_LIMIT |
                                  GOFER_REPORT_CONTINUES | GOFER_REPORT_UNSUPPORTED},
        [GOFER_WRITE] = {HANDLE | FLAGS | MODE | OFFSET | LENGTH | DATA,
                         GOFER_WRITE_APPEND | GOFER_WRITE_TRUNCATE | GOFER_WRITE_ALLOCATE |
                                 GOFER_WRITE_CLOSE},
};

bool gofer_name_is_valid(const char *name)
{
	return name[0] && strlen(name) <= GOFER_MAX_NAME_BYTES && !strchr(name, '/') &&
	       strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

int reader_filename(struct reader *reader, const char **out)
{
	const char *name;
	TRY(reader_string(reader, &name));
	if (!gofer_name_is_valid(name))
		return -EBADMSG;
	*out = name;
	return 0;
}

static void time_encode(struct writer *writer, struct gofer_time time)
{
	writer_u64(writer, time.seconds);
	writer_u32(writer, time.nanoseconds);
}

static void steps_encode(struct writer *writer, const struct gofer_request *request)
{
	writer_u8(writer, request->step_count);
	for (unsigned i = 0; i < request->step_count; i++) {
		writer_string(writer, request->steps[i].name);
		writer_u32(writer, request->steps[i].new_handle);
	}
}

void gofer_request_encode(struct writer *writer, const struct gofer_request *request)
{
	writer_u8(writer, request->kind);
	writer_u8(writer, request->release_count);
	for (unsigned i = 0; i < request->release_count; i++)
		writer_u32(writer, request->releases[i]);

	const unsigned fields = formats[request->kind].fields;
	if (fields & HANDLE)
		writer_u32(writer, request->handle);
	if (fields & NAME)
		writer_string(writer, request->name);
	if (fields & OTHER_HANDLE)
		writer_u32(writer, request->other_handle);
	if (fields & OTHER_NAME)
		writer_string(writer, request->other_name);
	if (fields & NEW_HANDLE)
		writer_u32(writer, request->new_handle);
	if (fields & FLAGS)
		writer_u32(writer, request->flags);
	if (fields & MODE)
		writer_u32(writer, request->mode);
	if (fields & OWNER) {
		writer_u32(writer, request->user);
		writer_u32(writer, request->group);
	}
	if (fields & OFFSET)
		writer_u64(writer, request->offset);
	if (fields & LENGTH)
		writer_u64(writer, request->length);
	if (fields & TIMES) {
		time_encode(writer, request->access_time);
		time_encode(writer, request->modify_time);
	}
	if (fields & TEXT)
		writer_string(writer, request->text);
	if (fields & DATA)
		writer_blob(writer, request->data);
	if (fields & STEPS)
		steps_encode(writer, request);
}

static int time_decode(struct reader *reader, struct gofer_time *time)
{
	TRY(reader_i64(reader, &time->seconds));
	TRY(reader_u32(reader, &time->nanoseconds));
	return time->nanoseconds <= GOFER_TIME_KEEP ? 0 : -EBADMSG;
}

static int releases_decode(struct reader *reader, struct gofer_request *request)
{
	TRY(reader_u8(reader, &request->release_count));
	if (request->release_count > GOFER_MAX_RELEASES)
		return -EBADMSG;
	for (unsigned i = 0; i < request->release_count; i++)
		TRY(reader_u32(reader, &request->releases[i]));
	return 0;
}

static int steps_decode(struct reader *reader, struct gofer_request *request)
{
	TRY(reader_u8(reader, &request->step_count));
	if (request->step_count == 0 || request->step_count > GOFER_MAX_STEPS)
		return -EBADMSG;
	for (unsigned i = 0; i < request->step_count; i++) {
		TRY(reader_filename(reader, &request->steps[i].name));
		TRY(reader_u32(reader, &request->steps[i].new_handle));
	}
	return 0;
}

static int fields_decode(struct reader *reader, unsigned fields, struct gofer_request *request)
{
	if (fields & HANDLE)
		TRY(reader_u32(reader, &request->handle));
	if (fields & NAME)
		TRY(reader_filename(reader, &request->name));
	if (fields & OTHER_HANDLE)
		TRY(reader_u32(reader, &request->other_handle));
	if (fields & OTHER_NAME)
		TRY(reader_filename(reader, &request->other_name));
	if (fields & NEW_HANDLE)
		TRY(reader_u32(reader, &request->new_handle));
	if (fields & FLAGS)
		TRY(reader_u32(reader, &request->flags));
	if (fields & MODE)
		TRY(reader_u32(reader, &request->mode));
	if (fields & OWNER) {
		TRY(reader_u32(reader, &request->user));
		TRY(reader_u32(reader, &request->group));
	}
	if (fields & OFFSET)
		TRY(reader_u64(reader, &request->offset));
	if (fields & LENGTH)
		TRY(reader_u64(reader, &request->length));
	if (fields & TIMES) {
		TRY(time_decode(reader, &request->access_time));
		TRY(time_decode(reader, &request->modify_time));
	}
	if (fields & TEXT)
		TRY(reader_string(reader, &request->text));
	if (fields & DATA)
		TRY(reader_blob(reader, &request->data));
	if (fields & STEPS)
		TRY(steps_decode(reader, request));
	return 0;
}

int gofer_request_decode(struct bytes message, struct gofer_request *out)
{
	struct reader reader = reader_over(message);
	uint8_t kind;
	TRY(reader_u8(&reader, &kind));
	if (kind < GOFER_RELEASE || kind >= GOFER_KIND_END)
		return -EBADMSG;

	struct gofer_request request = {.kind = kind};
	TRY(releases_decode(&reader, &request));
	TRY(fields_decode(&reader, formats[kind].fields, &request));
	TRY(reader_expect_end(&reader));
	if (request.flags & ~formats[kind].known_flags || request.data.length > GOFER_MAX_XATTR_BYTES ||
	    (request.text && strlen(request.text) > GOFER_MAX_TEXT_BYTES))
		return -EBADMSG;

	*out = request;
	return 0;
}
