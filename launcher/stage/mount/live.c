#include "launcher/stage/mount/live.h"

#include <string.h>

#include "gofer/rpc/request.h"
#include "launcher/client.h"
#include "launcher/stage/format.h"
#include "launcher/stage/mount/view.h"
#include "sentry/fs/view/wire.h"

static int ask(const char *socket_path, struct file_question question, struct container_reply *reply)
{
	uint8_t wire[FILE_QUESTION_MAX_BYTES];
	struct writer writer = writer_over(wire, sizeof wire);
	struct container_request request = {.kind = REQUEST_FILES};
	file_question_encode(&writer, &question);
	if (writer_finish(&writer, &request.question) < 0)
		return -ENAMETOOLONG;
	return sandbox_request(socket_path, &request, reply);
}

int live_examine(const char *socket_path, const char *path, struct stat *out)
{
	OWNED(container_reply) reply = {0};
	struct file_status status;
	TRY(ask(socket_path, (struct file_question){FILE_QUESTION_STATUS, .path = path}, &reply));
	TRY(file_status_decode(bytes_of_text(&reply.answer), &status));
	const struct timespec time = {status.modify_seconds, status.modify_nanoseconds};
	*out = (struct stat){.st_mode = status.mode,
	                     .st_nlink = 1,
	                     .st_uid = VIEW_STRANGER_ID,
	                     .st_gid = VIEW_STRANGER_ID,
	                     .st_size = status.size,
	                     .st_blocks = status.size / S_BLKSIZE + (status.size % S_BLKSIZE != 0),
	                     .st_atim = time,
	                     .st_mtim = time,
	                     .st_ctim = time};
	return 0;
}

/* Returns whether there may be more. */
static int page_list(const char *socket_path, struct file_question *question, struct disk_names *names)
{
	OWNED(container_reply) reply = {0};
	TRY(ask(socket_path, *question, &reply));
	struct reader reader = reader_over(bytes_of_text(&reply.answer));
	TRY(reader_i64(&reader, &question->offset));
	const bool has_names = reader.rest.length > 0;
	while (reader.rest.length > 0) {
		const char *name;
		TRY(reader_filename(&reader, &name));
		TRY(names->count < STAGE_MAX_PATHS ? disk_names_append(names, name) : -E2BIG);
	}
	return has_names;
}

int live_list(const char *socket_path, const char *path, struct disk_names *names)
{
	struct file_question question = {FILE_QUESTION_NAMES, .path = path};
	while (TRY(page_list(socket_path, &question, names)))
		continue;
	disk_names_sort(names);
	return 0;
}

int live_read_link(const char *socket_path, const char *path, char target[PATH_MAX])
{
	OWNED(container_reply) reply = {0};
	TRY(ask(socket_path, (struct file_question){FILE_QUESTION_TARGET, .path = path}, &reply));
	struct reader reader = reader_over(bytes_of_text(&reply.answer));
	const char *text;
	TRY(reader_string(&reader, &text));
	if (strlen(text) >= PATH_MAX)
		return -ENAMETOOLONG;
	memcpy(target, text, strlen(text) + 1);
	return 0;
}

long live_read(const char *socket_path, const char *path, void *buffer, size_t length, int64_t offset)
{
	size_t done = 0;
	for (bool has_more = true; has_more && done < length;) {
		OWNED(container_reply) reply = {0};
		TRY(ask(socket_path,
		        (struct file_question){FILE_QUESTION_BYTES, offset + (int64_t)done, path}, &reply));
		const size_t taken = MIN(reply.answer.length, length - done);
		memcpy((uint8_t *)buffer + done, text_string(&reply.answer), taken);
		done += taken;
		has_more = reply.answer.length == FILE_ANSWER_MAX_BYTES;
	}
	return (long)done;
}
