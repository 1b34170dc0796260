#include "sentry/fs/dev/dev.h"

#include "sentry/fs/dev/memory_devices.h"
#include "sentry/fs/devpts/devpts.h"
#include "sentry/fs/fuse/fuse.h"
#include "sentry/kernel/task.h"
#include "sentry/tty/pty.h"
#include "sentry/vfs/special.h"

#define DEVICE_MODE (S_IFCHR | 0666)
#define FOLDER_MODE (S_IFDIR | 0755)
#define LINK_MODE (S_IFLNK | 0777)

static int open_controlling_terminal(struct task *task, struct file *file, uint32_t flags)
{
	struct tty *tty = tty_controlling(task);
	return tty ? tty_open(task, tty, file, flags | LX_O_NOCTTY) : -ENXIO;
}

/* Each has either `operations` or `open`. */
static const struct device {
	const char *path;
	uint32_t number;
	const struct file_operations *operations;
	int (*open)(struct task *task, struct file *file, uint32_t flags);
} devices[] = {
        {"/dev/null", LX_DEVICE(1, 3), .operations = &null_device_operations},
        {"/dev/zero", LX_DEVICE(1, 5), .operations = &zero_device_operations},
        {"/dev/full", LX_DEVICE(1, 7), .operations = &full_device_operations},
        {"/dev/random", LX_DEVICE(1, 8), .operations = &random_device_operations},
        {"/dev/urandom", LX_DEVICE(1, 9), .operations = &urandom_device_operations},
        {"/dev/tty", LX_DEVICE(5, 0), .open = open_controlling_terminal},
        {"/dev/ptmx", PTY_MASTER_DEVICE, .open = pty_open_master},
        {"/dev/fuse", FUSE_DEVICE, .open = fuse_device_open},
};

static const struct {
	const char *path;
	struct inode_creation creation;
} other_names[] = {
        {"/dev/pts", {.mode = FOLDER_MODE}},
        {"/dev/shm", {.mode = FOLDER_MODE}},
        {"/dev/mqueue", {.mode = FOLDER_MODE}},
        {"/dev/fd", {.mode = LINK_MODE, .target = "/proc/self/fd"}},
        {"/dev/stdin", {.mode = LINK_MODE, .target = "/proc/self/fd/0"}},
        {"/dev/stdout", {.mode = LINK_MODE, .target = "/proc/self/fd/1"}},
        {"/dev/stderr", {.mode = LINK_MODE, .target = "/proc/self/fd/2"}},
};

int device_open(struct task *task, struct file *file, uint32_t flags)
{
	const uint32_t number = file->inode->attributes.special_device;
	if (!S_ISCHR(file->inode->attributes.mode))
		return -ENXIO;
	if (LX_DEVICE_MAJOR(number) == PTY_SLAVE_MAJOR) {
		struct tty *tty = devpts_terminal(file->inode);
		return tty ? tty_open(task, tty, file, flags) : -EIO;
	}
	for (const struct device *device = devices; device < devices + ARRAY_SIZE(devices); device++) {
		if (device->number != number)
			continue;
		if (device->open)
			return device->open(task, file, flags);
		file->operations = device->operations;
		return 0;
	}
	return -ENXIO;
}

static int create_names(struct task *task)
{
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		const struct inode_creation creation = {.mode = DEVICE_MODE,
		                                        .special_device = devices[i].number};
		TRY(path_create(task, LX_AT_FDCWD, devices[i].path, &creation, NULL));
	}
	for (size_t i = 0; i < ARRAY_SIZE(other_names); i++)
		TRY(path_create(task, LX_AT_FDCWD, other_names[i].path, &other_names[i].creation, NULL));
	return 0;
}

int dev_populate(struct task *task)
{
	const uint32_t umask = task->fs->umask;
	task->fs->umask = 0;
	const int result = create_names(task);
	task->fs->umask = umask;
	return result;
}
