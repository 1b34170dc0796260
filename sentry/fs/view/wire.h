/*
 * Questions about a running container's files, for `sentry mount`. Each side distrusts the other.
 *
 *   question  u8 kind | u64 offset | string path
 *   answer    for FILE_QUESTION_STATUS, struct file_status; for a link, its target; for a folder, the names
 * from position `offset` on, each a string, after u64 the next position; for a file, its bytes from `offset`
 */
#pragma once

#include "abi/fs.h"
#include "base/bytes.h"

#define FILE_QUESTION_MAX_BYTES (LX_PATH_MAX + 16)
#define FILE_ANSWER_MAX_BYTES (128 << 10)

enum file_question_kind {
	FILE_QUESTION_STATUS,
	FILE_QUESTION_TARGET,
	FILE_QUESTION_NAMES, /* the last answer has none */
	FILE_QUESTION_BYTES,
	FILE_QUESTION_KIND_COUNT,
};

struct file_question {
	enum file_question_kind kind;
	int64_t offset;
	const char *path; /* from the container's root; no symbolic link is followed */
};

struct file_status {
	uint32_t mode;
	int64_t size;
	int64_t modify_seconds;
	uint32_t modify_nanoseconds;
};

void file_question_encode(struct writer *writer, const struct file_question *question);
MUST_CHECK int file_question_decode(struct bytes wire, struct file_question *out);
void file_status_encode(struct writer *writer, const struct file_status *status);
MUST_CHECK int file_status_decode(struct bytes wire, struct file_status *out);
