#include "sentry/fs/tmpfs/tmpfs.h"

#include <inttypes.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/tmpfs/node.h"
#include "sentry/fs/tmpfs/options.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"

#define DEFAULT_ROOT_MODE 01777U

void tmpfs_init(struct tmpfs *tmpfs, const struct filesystem_operations *operations,
                const struct inode_operations *node_operations, size_t node_bytes)
{
	filesystem_init(&tmpfs->filesystem, operations);
	TAILQ_INIT(&tmpfs->space.hosted);
	tmpfs->node_operations = node_operations;
	tmpfs->node_bytes = node_bytes;
}

static void tmpfs_release(struct filesystem *filesystem)
{
	memory_free(tmpfs_of(filesystem));
}

int tmpfs_statfs(struct filesystem *filesystem, struct lx_statfs *out)
{
	const struct tmpfs_space *space = &tmpfs_of(filesystem)->space;
	const uint64_t total_pages = tmpfs_space_total_pages(space);
	const uint64_t total_inodes = tmpfs_space_total_inodes(space);
	out->blocks = total_pages;
	out->free_blocks = total_pages - MIN(space->used_pages, total_pages);
	out->available_blocks = space->max_pages ? out->free_blocks : tmpfs_space_free_pages(space);
	out->inodes = total_inodes;
	out->free_inodes = total_inodes - MIN(space->used_inodes, total_inodes);
	return 0;
}

static void tmpfs_show_options(struct filesystem *filesystem, struct text *out)
{
	const struct tmpfs_space *space = &tmpfs_of(filesystem)->space;
	const uint32_t mode = filesystem->root->attributes.mode & LX_S_IALLUGO;
	if (space->max_pages)
		text_printf(out, ",size=%" PRIu64 "k", (uint64_t)(space->max_pages * (LX_PAGE_SIZE / KIB)));
	if (space->max_inodes)
		text_printf(out, ",nr_inodes=%" PRIu64, space->max_inodes);
	if (mode != DEFAULT_ROOT_MODE)
		text_printf(out, ",mode=%03o", mode);
}

static int limits_set(struct tmpfs_space *space, const struct tmpfs_settings *settings)
{
	const uint64_t max_pages = align_up(settings->max_bytes, LX_PAGE_SIZE) / LX_PAGE_SIZE;
	if ((max_pages && max_pages < space->used_pages) ||
	    (settings->max_inodes && settings->max_inodes < space->used_inodes))
		return -EINVAL;
	space->max_pages = max_pages;
	space->max_inodes = settings->max_inodes;
	return 0;
}

static int tmpfs_remount(struct filesystem *filesystem, const char *options)
{
	struct tmpfs_space *space = &tmpfs_of(filesystem)->space;
	struct tmpfs_settings settings = {.max_bytes = space->max_pages * LX_PAGE_SIZE,
	                                  .max_inodes = space->max_inodes};
	TRY(tmpfs_options_parse(options, task_current()->cred, &settings));
	return limits_set(space, &settings);
}

static const struct filesystem_operations tmpfs_operations = {
        .name = "tmpfs",
        .magic = LX_TMPFS_MAGIC,
        .traits = FILESYSTEM_UNCACHED_MISSES | FILESYSTEM_ACCESS_TIMES,
        .release = tmpfs_release,
        .statfs = tmpfs_statfs,
        .show_options = tmpfs_show_options,
        .remount = tmpfs_remount,
};

int tmpfs_new(const struct tmpfs_settings *settings, struct filesystem **out)
{
	struct tmpfs *tmpfs = memory_new(struct tmpfs);
	if (!tmpfs)
		return -ENOMEM;
	tmpfs_init(tmpfs, &tmpfs_operations, &tmpfs_node_operations, sizeof(struct tmpfs_node));
	OWNED(filesystem) *filesystem = &tmpfs->filesystem;

	const struct inode_creation root = {
	        .mode = S_IFDIR | settings->mode,
	        .user = settings->user,
	        .group = settings->group,
	};
	TRY(limits_set(&tmpfs->space, settings));
	TRY(tmpfs_node_new(tmpfs, &root, &filesystem->root));
	*out = TAKE(filesystem);
	return 0;
}

static int tmpfs_mount(struct task *task, const char *options, struct filesystem **out)
{
	struct tmpfs_settings settings = {
	        .mode = DEFAULT_ROOT_MODE,
	        .user = task->cred->user.filesystem,
	        .group = task->cred->group.filesystem,
	};
	TRY(tmpfs_options_parse(options, task->cred, &settings));
	return tmpfs_new(&settings, out);
}

const struct filesystem_type tmpfs_filesystem_type = {.name = "tmpfs", .mount = tmpfs_mount};

int tmpfs_new_memfd(struct task *task, const char *name, uint32_t mode, uint32_t seals, struct file **out)
{
	if (!kernel.memfds)
		TRY(tmpfs_new(&(struct tmpfs_settings){.mode = DEFAULT_ROOT_MODE}, &kernel.memfds));

	const struct inode_creation creation = {
	        .mode = S_IFREG | mode,
	        .user = task->cred->user.filesystem,
	        .group = task->cred->group.filesystem,
	};
	OWNED(inode) *inode = NULL;
	TRY(tmpfs_directory_create(kernel.memfds->root, NULL, &creation, &inode));
	tmpfs_node_of(inode)->seals = seals;

	OWNED(text) label = {0};
	text_printf(&label, "/memfd:%s (deleted)", name);
	TRY(text_status(&label));
	return file_new_unnamed(task, inode, text_string(&label), &tmpfs_file_operations,
	                        LX_O_RDWR | LX_O_LARGEFILE, NULL, out);
}
