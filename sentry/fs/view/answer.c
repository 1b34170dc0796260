#include "sentry/fs/view/answer.h"

#include <string.h>

#include "base/memory.h"
#include "gofer/rpc/request.h"
#include "sentry/fs/view/wire.h"
#include "sentry/kernel/container.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/task.h"
#include "sentry/namespace/namespace.h"
#include "sentry/vfs/mount.h"
#include "sentry/vfs/open.h"

#define EMPTY_FOLDER_MODE (S_IFDIR | 0555)

static bool holds_files(const struct path *path)
{
	static const char *const types[] = {"tmpfs", "overlay", "gofer", "stage"};
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strcmp(path_inode(path)->filesystem->operations->name, types[i]) == 0)
			return true;
	return false;
}

static int path_step(struct path *at, const char *name)
{
	if (!gofer_name_is_valid(name) || !holds_files(at) || !S_ISDIR(path_inode(at)->attributes.mode))
		return -ENOENT;
	OWNED(dentry) *dentry = NULL;
	TRY(dentry_lookup(at->dentry, name, "", &dentry));
	if (!dentry->inode)
		return -ENOENT;
	path_assign(at, &(struct path){at->mount, dentry});
	mount_descend(at);
	return 0;
}

static int path_follow(struct path *at, const char *rest)
{
	for (rest += strspn(rest, "/"); *rest; rest += strspn(rest, "/")) {
		char name[LX_NAME_MAX + 1];
		const size_t length = strcspn(rest, "/");
		if (length > LX_NAME_MAX)
			return -ENAMETOOLONG;
		*(char *)mempcpy(name, rest, length) = '\0';
		TRY(path_step(at, name));
		rest += length;
	}
	return 0;
}

static int status_answer(const struct path *path, struct writer *answer)
{
	struct file_status status = {.mode = EMPTY_FOLDER_MODE};
	if (holds_files(path)) {
		TRY(inode_refresh(path_inode(path)));
		const struct inode_attributes *attributes = &path_inode(path)->attributes;
		status = (struct file_status){attributes->mode, attributes->size,
		                              attributes->modify_time.seconds,
		                              attributes->modify_time.nanoseconds};
	}
	file_status_encode(answer, &status);
	return 0;
}

static int target_answer(struct inode *inode, struct writer *answer)
{
	OWNED(text) target = {0};
	TRY(inode->operations->read_link(inode, &target));
	writer_string(answer, text_string(&target));
	return 0;
}

struct name_sink {
	struct directory_sink sink;
	struct writer *answer;
};

static bool name_emit(struct directory_sink *sink, const char *name, uint64_t number UNUSED,
                      uint8_t type UNUSED, uint64_t next_position)
{
	struct writer *answer = CONTAINER_OF(sink, struct name_sink, sink)->answer;
	if (answer->capacity - answer->length < sizeof(uint32_t) + strlen(name) + 1)
		return false;
	if (gofer_name_is_valid(name))
		writer_string(answer, name);
	sink->position = next_position;
	return true;
}

static int names_answer(struct file *file, int64_t position, struct writer *answer)
{
	struct writer head = *answer;
	struct name_sink names = {{position, name_emit}, answer};
	writer_u64(answer, 0);
	TRY(file->operations->read_directory(file, &names.sink));
	writer_u64(&head, names.sink.position);
	return 0;
}

static int bytes_answer(struct file *file, int64_t offset, struct writer *answer)
{
	struct io io = io_over_kernel(task_current(), answer->data, answer->capacity);
	answer->length = TRY(file->operations->read(file, &io, offset));
	return 0;
}

static int answer_write(const struct path *path, const struct file_question *question, struct writer *answer)
{
	static const uint32_t types[] = {[FILE_QUESTION_TARGET] = S_IFLNK,
	                                 [FILE_QUESTION_NAMES] = S_IFDIR,
	                                 [FILE_QUESTION_BYTES] = S_IFREG};
	if (question->kind == FILE_QUESTION_STATUS)
		return status_answer(path, answer);
	if (!holds_files(path)) {
		writer_u64(answer, 0);
		return question->kind == FILE_QUESTION_NAMES ? 0 : -EINVAL;
	}
	if ((path_inode(path)->attributes.mode & S_IFMT) != types[question->kind])
		return -EINVAL;
	if (question->kind == FILE_QUESTION_TARGET)
		return target_answer(path_inode(path), answer);

	OWNED(file) *file = NULL;
	TRY(file_new(task_current(), path, LX_O_RDONLY, &file));
	TRY(file_open_inode(task_current(), file, LX_O_RDONLY));
	return question->kind == FILE_QUESTION_NAMES ? names_answer(file, question->offset, answer)
	                                             : bytes_answer(file, question->offset, answer);
}

static int answer_append(struct container *container, const struct file_question *question, struct text *out)
{
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(FILE_ANSWER_MAX_BYTES);
	if (!buffer)
		return -ENOMEM;
	struct writer answer = writer_over(buffer, FILE_ANSWER_MAX_BYTES);
	OWNED(path) path = mount_namespace_root(container->namespaces->mount);
	TRY(path_follow(&path, question->path));
	TRY(answer_write(&path, question, &answer));
	text_append(out, (struct bytes){buffer, answer.length});
	return text_status(out);
}

int file_question_answer(struct container *container, struct bytes wire, struct text *answer)
{
	struct file_question question;
	TRY(file_question_decode(wire, &question));
	/* Filesystems take the credentials of an open file from the current task. */
	OWNED(task) *task = NULL;
	TRY(task_new(&task));
	task->cred = cred_ref(kernel.init->cred);
	/* What is known of the host's files holds for one syscall. */
	kernel.syscall_count++;
	fiber_set_local(task);
	const int error = answer_append(container, &question, answer);
	fiber_set_local(NULL);
	return error;
}
