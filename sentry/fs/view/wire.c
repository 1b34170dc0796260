#include "sentry/fs/view/wire.h"

#include <string.h>

#include "base/timer.h"

void file_question_encode(struct writer *writer, const struct file_question *question)
{
	writer_u8(writer, question->kind);
	writer_u64(writer, question->offset);
	writer_string(writer, question->path);
}

int file_question_decode(struct bytes wire, struct file_question *out)
{
	struct reader reader = reader_over(wire);
	struct file_question question = {0};
	uint8_t kind;
	TRY(reader_u8(&reader, &kind));
	TRY(reader_i64(&reader, &question.offset));
	TRY(reader_string(&reader, &question.path));
	TRY(reader_expect_end(&reader));
	if (kind >= FILE_QUESTION_KIND_COUNT || question.offset < 0 ||
	    question.offset > INT64_MAX - FILE_ANSWER_MAX_BYTES || strlen(question.path) >= LX_PATH_MAX)
		return -EBADMSG;
	question.kind = kind;
	*out = question;
	return 0;
}

void file_status_encode(struct writer *writer, const struct file_status *status)
{
	writer_u32(writer, status->mode);
	writer_u64(writer, status->size);
	writer_u64(writer, status->modify_seconds);
	writer_u32(writer, status->modify_nanoseconds);
}

int file_status_decode(struct bytes wire, struct file_status *out)
{
	struct reader reader = reader_over(wire);
	struct file_status status = {0};
	TRY(reader_u32(&reader, &status.mode));
	TRY(reader_i64(&reader, &status.size));
	TRY(reader_i64(&reader, &status.modify_seconds));
	TRY(reader_u32(&reader, &status.modify_nanoseconds));
	TRY(reader_expect_end(&reader));
	if (status.size < 0 || status.modify_nanoseconds >= NS_PER_SECOND)
		return -EBADMSG;
	*out = status;
	return 0;
}
