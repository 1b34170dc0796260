#include "sentry/fs/synthetic/text_file.h"

#include "base/memory.h"
#include "sentry/fs/synthetic/synthetic.h"

#define MAX_WRITE_BYTES (LX_PAGE_SIZE - 1)

/* Later reads continue in it, so that what a reader gets is consistent. */
struct snapshot {
	struct text text;
	bool is_taken;
};

static int snapshot_take(struct file *file, struct snapshot *snapshot)
{
	struct synthetic_access access;
	TRY(synthetic_access_begin(file->inode, file, &access));
	const struct synthetic_entry *entry = access.node->entry;

	OWNED(text) text = {0};
	if (entry->show)
		TRY(entry->show(&access, &text));
	else if (entry->text)
		text_append(&text, bytes_of_string(entry->text));
	TRY(text_status(&text));

	text_cleanup(&snapshot->text);
	*snapshot = (struct snapshot){.text = text, .is_taken = true};
	text = (struct text){0};
	return 0;
}

static long text_file_read(struct file *file, struct io *io, int64_t offset)
{
	struct snapshot *snapshot = file->data;
	if (offset == 0 || !snapshot->is_taken)
		TRY(snapshot_take(file, snapshot));
	if ((uint64_t)offset >= snapshot->text.length)
		return 0;
	return io_put(io, snapshot->text.data + offset, snapshot->text.length - offset);
}

static long text_file_write(struct file *file, struct io *io, int64_t offset)
{
	struct synthetic_access access;
	TRY(synthetic_access_begin(file->inode, file, &access));
	const size_t length = io->remaining;
	const bool is_at_start = offset == 0 || access.node->entry->traits & SYNTHETIC_REWRITABLE;
	if (!access.node->entry->store || !is_at_start || length > MAX_WRITE_BYTES)
		return -EINVAL;

	uint8_t text[MAX_WRITE_BYTES + 1];
	TRY(io_get_all(io, text, length));
	text[length] = '\0';
	TRY(access.node->entry->store(&access, (struct bytes){text, length}));
	return (long)length;
}

static long text_file_ioctl(struct task *task UNUSED, struct file *file, uint32_t command,
                            guest_addr argument)
{
	struct synthetic_access access;
	TRY(synthetic_access_begin(file->inode, file, &access));
	return access.node->entry->ioctl ? access.node->entry->ioctl(&access, command, argument) : -ENOTTY;
}

static void text_file_release(struct file *file)
{
	struct snapshot *snapshot = file->data;
	text_cleanup(&snapshot->text);
	memory_free(snapshot);
}

static const struct file_operations text_file_operations = {
        .traits = FILE_SEEKABLE,
        .release = text_file_release,
        .read = text_file_read,
        .write = text_file_write,
        .ioctl = text_file_ioctl,
};

int text_file_open(struct file *file)
{
	file->data = memory_new(struct snapshot);
	if (!file->data)
		return -ENOMEM;
	file->operations = &text_file_operations;
	return 0;
}
