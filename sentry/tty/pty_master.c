/* The master file of a pseudo-terminal. */
#include "base/fiber.h"
#include "base/memory.h"
#include "sentry/fs/devpts/devpts.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/tty/pty.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"

#define TYPED_PIECE_BYTES 4096

static long take_output(struct pty *pty, struct io *io)
{
	struct discipline *discipline = &pty->discipline;
	const size_t before = io->done;
	const bool was_full = discipline_write_room(discipline) == 0;
	long count = 0;
	if (pty->in_packet_mode)
		TRY(io_put_zeros(io, 1));
	while (count >= 0 && io->remaining > 0 && discipline_output_bytes(discipline) > 0) {
		const struct bytes oldest = ring_peek(&discipline->output);
		count = io_put(io, oldest.data, MIN(oldest.length, discipline_output_bytes(discipline)));
		ring_drop(&discipline->output, MAX(count, 0));
	}
	if (was_full)
		tty_wake(pty->slave, LX_POLL_WRITABLE);
	return io->done > before ? (long)(io->done - before) : count;
}

static long master_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct pty *pty = file->data;
	if (io->remaining == 0)
		return 0;
	if (pty->in_packet_mode && pty->discipline.packet_status) {
		TRY(io_put_all(io, &pty->discipline.packet_status, 1));
		pty->discipline.packet_status = 0;
		return 1;
	}
	if (discipline_output_bytes(&pty->discipline) == 0)
		return pty->slave_was_closed ? -EIO : -EAGAIN;
	return take_output(pty, io);
}

static long master_write(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct pty *pty = file->data;
	struct ring *typed = &pty->discipline.typed;
	if (io->remaining == 0)
		return 0;
	/* An overlong line never fills the queue, so a long write would otherwise never block. */
	if (io->done > 0) {
		fiber_yield();
		if (task_is_interrupted(io->task))
			return -ERESTARTSYS;
	}
	if (ring_room(typed) == 0)
		return pty->slave_was_closed && !(io->flags & IO_NONBLOCK) ? -EIO : -EAGAIN;
	uint8_t bytes[TYPED_PIECE_BYTES];
	const long count = TRY(io_get(io, bytes, MIN(sizeof bytes, ring_room(typed))));
	for (long i = 0; i < count; i++)
		ring_push(typed, bytes[i]);
	pty_advance(pty);
	return count;
}

static uint32_t master_poll(struct file *file)
{
	const struct pty *pty = file->data;
	uint32_t events = pty->slave_was_closed ? LX_POLLHUP : 0;
	if (discipline_output_bytes(&pty->discipline) > 0)
		events |= LX_POLL_READABLE;
	if (pty->in_packet_mode && pty->discipline.packet_status)
		events |= LX_POLL_READABLE | LX_POLLPRI;
	if (ring_room(&pty->discipline.typed) > 0)
		events |= LX_POLL_WRITABLE;
	return events;
}

static long open_peer(struct task *task, struct pty *pty, uint32_t flags)
{
	static const struct file_operations unattached = {0};
	OWNED(text) name = {0};
	text_printf(&name, "%u", pty->number);
	TRY(text_status(&name));
	OWNED(dentry) *dentry = NULL;
	TRY(dentry_lookup(pty->folder.dentry, text_string(&name), "", &dentry));
	if (!dentry->inode)
		return -EIO;

	OWNED(fd_slot) slot = {0};
	OWNED(file) *file = NULL;
	TRY(fd_reserve(task, &slot));
	const struct path path = {pty->folder.mount, dentry};
	TRY(file_new_at(task, &path, &unattached, flags & (LX_O_ACCMODE | LX_O_NONBLOCK), NULL, &file));
	TRY(tty_open(task, pty->slave, file, flags));
	return fd_install(&slot, TAKE(file), flags & LX_O_CLOEXEC);
}

/* What is output to the slave is input to the master, and the other way round. */
static int flush(struct pty *pty, uint64_t which)
{
	if (which > LX_TCIOFLUSH)
		return -EINVAL;
	if (which != LX_TCOFLUSH)
		discipline_flush_output(&pty->discipline);
	if (which != LX_TCIFLUSH)
		ring_drop(&pty->discipline.typed, pty->discipline.typed.length);
	tty_wake(pty->slave, LX_POLL_WRITABLE);
	wait_queue_wake(&pty->master_waiters, LX_POLL_WRITABLE);
	return 0;
}

static int reply(struct task *task, guest_addr argument, int32_t value)
{
	return copy_out(task, argument, &value, sizeof value);
}

static int set_switch(struct task *task, guest_addr argument, bool *out)
{
	int32_t value;
	TRY(copy_in(task, &value, argument, sizeof value));
	*out = value != 0;
	return 0;
}

static long master_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	struct pty *pty = file->data;
	switch (command) {
	case LX_TIOCGPTN:
		return reply(task, argument, pty->number);
	case LX_TIOCGPTLCK:
		return reply(task, argument, pty->is_locked);
	case LX_TIOCSPTLCK:
		return set_switch(task, argument, &pty->is_locked);
	case LX_TIOCGPKT:
		return reply(task, argument, pty->in_packet_mode);
	case LX_TIOCPKT:
		if (!pty->in_packet_mode)
			pty->discipline.packet_status = 0;
		return set_switch(task, argument, &pty->in_packet_mode);
	case LX_TIOCINQ:
		return reply(task, argument, discipline_output_bytes(&pty->discipline));
	case LX_TCFLSH:
		return flush(pty, argument.value);
	case LX_TIOCGPTPEER:
		return open_peer(task, pty, argument.value);
	case LX_TIOCSIG:
		if (argument.value != LX_SIGINT && argument.value != LX_SIGQUIT &&
		    argument.value != LX_SIGTSTP)
			return -EINVAL;
		tty_signal(pty->slave, argument.value);
		return 0;
	default:
		return tty_ioctl(task, pty->slave, true, command, argument);
	}
}

static void master_describe(struct file *file, struct text *out)
{
	text_printf(out, "tty-index:\t%u\n", ((struct pty *)file->data)->number);
}

static void master_release(struct file *file)
{
	struct pty *pty = file->data;
	pty->is_locked = true;
	devpts_remove(pty->folder.mount->filesystem, pty->number);
	path_cleanup(&pty->folder);
	tty_hang_up(pty->slave);
	tty_unref(pty->slave);
}

static const struct file_operations master_operations = {
        .traits = FILE_WRITES_ALL,
        .release = master_release,
        .read = master_read,
        .write = master_write,
        .poll = master_poll,
        .ioctl = master_ioctl,
        .describe = master_describe,
};

static struct mount *child_mount(const struct mount *parent, const struct dentry *mountpoint)
{
	struct mount *child;
	TAILQ_FOREACH (child, &parent->children, sibling_link)
		if (child->mountpoint == mountpoint)
			return child;
	return NULL;
}

/* A ptmx device serves the devpts that it is in, or else the one mounted on "pts" beside it. */
static int find_devpts(const struct path *device, struct path *out)
{
	struct dentry *folder = device->dentry->parent;
	struct mount *mount = device->mount;
	if (filesystem_is_devpts(device->dentry->inode->filesystem)) {
		*out = path_ref(&(struct path){mount, folder});
		return 0;
	}
	if (device->dentry == mount->root && mount->parent) {
		folder = mount->mountpoint->parent;
		mount = mount->parent;
	}
	if (!folder)
		return -ENODEV;

	OWNED(path) beside = path_ref(&(struct path){mount, folder});
	OWNED(dentry) *mountpoint = NULL;
	TRY(dentry_lookup(beside.dentry, "pts", "", &mountpoint));
	struct mount *top = NULL;
	for (mount = child_mount(beside.mount, mountpoint); mount; mount = child_mount(mount, mount->root))
		top = mount;
	if (!top || !filesystem_is_devpts(top->filesystem) || !S_ISDIR(top->root->inode->attributes.mode))
		return -ENODEV;
	*out = path_ref(&(struct path){top, top->root});
	return 0;
}

int pty_open_master(struct task *task, struct file *file, UNUSED uint32_t flags)
{
	OWNED(path) folder = {0};
	TRY(find_devpts(&file->path, &folder));
	SCOPED struct pty *fresh = memory_new(struct pty);
	if (!fresh)
		return -ENOMEM;
	OWNED(tty) *slave = NULL;
	TRY(tty_new(&pty_slave_driver, fresh, &slave));
	struct pty *pty = TAKE(fresh);
	pty->number = TRY(devpts_add(folder.mount->filesystem, slave, task->cred));

	discipline_init(&pty->discipline);
	pty->is_locked = true;
	pty->slave = TAKE(slave);
	pty->folder = path_take(&folder);
	file->operations = &master_operations;
	file->data = pty;
	file->wait_queue = &pty->master_waiters;
	return 0;
}
