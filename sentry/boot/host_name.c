#include "sentry/boot/host_name.h"

#include "base/text.h"
#include "sentry/fs/overlay/overlay.h"
#include "sentry/vfs/dentry.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/io.h"
#include "sentry/vfs/path.h"

static int hosts_append(struct task *init, const struct text *line)
{
	OWNED(path) path = {0};
	TRY(text_status(line));
	TRY(path_resolve(init, LX_AT_FDCWD, "/etc/hosts", 0, &path));
	const struct inode *inode = path.dentry->inode;
	if (!S_ISREG(inode->attributes.mode) || !filesystem_is_overlay(inode->filesystem))
		return -EROFS;

	OWNED(file) *file = NULL;
	TRY(path_open_resolved(init, &path, LX_O_WRONLY | LX_O_APPEND, &file));
	struct io io = io_over_kernel(init, line->data, line->length);
	return file_write(file, &io, NULL);
}

void host_name_publish(struct task *init, const char *name)
{
	/* The file may not end with a newline. */
	OWNED(text) line = {0};
	text_printf(&line, "\n127.0.1.1\t%s\n", name);
	IGNORE(hosts_append(init, &line));
}
