/* Terminals, and the files that are open on them. */
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/tty/internal.h"
#include "sentry/vfs/file.h"

/* A file's `data`. */
struct tty_handle {
	struct tty *tty;
	uint64_t hang_ups;
};

int tty_new(const struct tty_driver *driver, void *data, struct tty **out)
{
	struct tty *tty = memory_new(struct tty);
	if (!tty)
		return -ENOMEM;
	*tty = (struct tty){.references = 1, .driver = driver, .data = data};
	*out = tty;
	return 0;
}

void *tty_data(const struct tty *tty)
{
	return tty->data;
}

struct tty *tty_ref(struct tty *tty)
{
	tty->references++;
	return tty;
}

void tty_unref(struct tty *tty)
{
	if (--tty->references > 0)
		return;
	if (tty->driver->release)
		tty->driver->release(tty);
	memory_free(tty);
}

void tty_wake(struct tty *tty, uint32_t events)
{
	wait_queue_wake(&tty->waiters, events);
}

uint32_t tty_device_number(const struct tty *tty)
{
	return tty->device_number;
}

/* NULL once the file has been hung up. */
static struct tty *live_tty(const struct file *file)
{
	const struct tty_handle *handle = file->data;
	return handle->hang_ups == handle->tty->hang_ups ? handle->tty : NULL;
}

static long tty_file_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct tty *tty = live_tty(file);
	if (!tty)
		return 0;
	TRY(tty_check_foreground(io->task, tty, LX_SIGTTIN));
	return io->remaining == 0 ? 0 : tty->driver->read(tty, file, io);
}

static bool stops_background_writes(struct tty *tty)
{
	if (tty->driver->stops_background_writes)
		return tty->driver->stops_background_writes(tty);
	struct lx_termios2 settings;
	return tty->driver->get_settings(tty, &settings) == 0 && (settings.local_flags & LX_TOSTOP);
}

static long tty_file_write(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct tty *tty = live_tty(file);
	if (!tty)
		return -EIO;
	if (tty_is_in_background(io->task, tty) && stops_background_writes(tty))
		TRY(tty_check_foreground(io->task, tty, LX_SIGTTOU));
	return io->remaining == 0 ? 0 : tty->driver->write(tty, file, io);
}

static uint32_t tty_file_poll(struct file *file)
{
	struct tty *tty = live_tty(file);
	return tty ? tty->driver->poll(tty) : LX_POLL_READABLE | LX_POLL_WRITABLE | LX_POLLERR | LX_POLLHUP;
}

static long tty_file_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	struct tty *tty = live_tty(file);
	if (!tty)
		return command == LX_TIOCSPGRP ? -ENOTTY : -EIO;
	if (command == LX_TIOCSCTTY && !file->readable && !cred_capable(task->cred, LX_CAP_SYS_ADMIN))
		return -EPERM;
	return tty_ioctl(task, tty, false, command, argument);
}

static void tty_file_release(struct file *file)
{
	SCOPED struct tty_handle *handle = file->data;
	OWNED(tty) *tty = handle->tty;
	if (--tty->file_count == 0 && tty->driver->close)
		tty->driver->close(tty);
}

static const struct file_operations tty_file_operations = {
        .traits = FILE_WRITES_ALL,
        .release = tty_file_release,
        .read = tty_file_read,
        .write = tty_file_write,
        .poll = tty_file_poll,
        .ioctl = tty_file_ioctl,
};

struct tty *tty_of_file(const struct file *file)
{
	return file->operations == &tty_file_operations ? ((struct tty_handle *)file->data)->tty : NULL;
}

int tty_open(struct task *task, struct tty *tty, struct file *file, uint32_t flags)
{
	if (tty->is_exclusive && !cred_capable(task->cred, LX_CAP_SYS_ADMIN))
		return -EBUSY;
	SCOPED struct tty_handle *handle = memory_new(struct tty_handle);
	if (!handle)
		return -ENOMEM;
	OWNED(tty) *held = tty_ref(tty);
	if (tty->driver->open)
		TRY(tty->driver->open(tty));

	*handle = (struct tty_handle){TAKE(held), tty->hang_ups};
	tty->file_count++;
	file->operations = &tty_file_operations;
	file->data = TAKE(handle);
	file->wait_queue = &tty->waiters;
	if (!(flags & LX_O_NOCTTY) && file->readable)
		tty_attach_if_free(tty, task);
	return 0;
}
