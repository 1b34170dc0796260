#include "sentry/time/timerfd.h"

#include <inttypes.h>

#include "abi/fs.h"
#include "base/memory.h"
#include "base/text.h"
#include "sentry/kernel/wait.h"
#include "sentry/mm/copy.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/file.h"

struct timerfd {
	struct interval_timer timer;
	struct wait_queue readers;
	uint64_t preset_count; /* from TFD_IOC_SET_TICKS */
	uint32_t flags;
};

static void timerfd_expired(struct interval_timer *timer)
{
	wait_queue_wake(&CONTAINER_OF(timer, struct timerfd, timer)->readers, LX_POLLIN);
}

static void timerfd_release(struct file *file)
{
	struct timerfd *timerfd = file->data;
	interval_timer_cleanup(&timerfd->timer);
	wait_queue_close(&timerfd->readers);
	memory_free(timerfd);
}

static long timerfd_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct timerfd *timerfd = file->data;
	if (io->remaining < sizeof(uint64_t))
		return -EINVAL;
	const uint64_t count = timerfd->preset_count + interval_timer_collect(&timerfd->timer);
	if (count == 0)
		return -EAGAIN;
	timerfd->preset_count = 0;
	TRY(io_put_all(io, &count, sizeof count));
	return sizeof count;
}

static uint32_t timerfd_poll(struct file *file)
{
	const struct timerfd *timerfd = file->data;
	return timerfd->preset_count > 0 || interval_timer_is_due(&timerfd->timer) ? LX_POLLIN : 0;
}

static long timerfd_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	struct timerfd *timerfd = file->data;
	if (command != LX_TFD_IOC_SET_TICKS)
		return -ENOTTY;
	uint64_t count;
	TRY(copy_in(task, &count, argument, sizeof count));
	if (count == 0)
		return -EINVAL;
	interval_timer_collect(&timerfd->timer);
	timerfd->preset_count = count;
	wait_queue_wake(&timerfd->readers, LX_POLLIN);
	return 0;
}

static void describe_time(struct text *out, const char *label, int64_t ns)
{
	const struct lx_timespec time = timespec_from_ns(ns);
	text_printf(out, "%s: (%" PRId64 ", %" PRId64 ")\n", label, time.seconds, time.nanoseconds);
}

static void timerfd_describe(struct file *file, struct text *out)
{
	const struct timerfd *timerfd = file->data;
	const struct timer_setting setting = timerfd_get(timerfd);
	text_printf(out, "clockid: %d\nticks: %" PRIu64 "\nsettime flags: 0%o\n", timerfd->timer.clock.id,
	            timerfd->preset_count + interval_timer_is_due(&timerfd->timer), timerfd->flags);
	describe_time(out, "it_value", setting.value_ns);
	describe_time(out, "it_interval", setting.interval_ns);
}

static const struct file_operations timerfd_operations = {
        .traits = FILE_IGNORES_SEEK,
        .release = timerfd_release,
        .read = timerfd_read,
        .poll = timerfd_poll,
        .ioctl = timerfd_ioctl,
        .describe = timerfd_describe,
};

int timerfd_new(struct task *task, struct clock clock, bool nonblocking, struct file **out)
{
	SCOPED struct timerfd *timerfd = memory_new(struct timerfd);
	if (!timerfd)
		return -ENOMEM;
	interval_timer_init(&timerfd->timer, clock, timerfd_expired);

	struct file *file;
	TRY(file_new_anonymous(task, "[timerfd]", &timerfd_operations,
	                       LX_O_RDWR | (nonblocking ? LX_O_NONBLOCK : 0), timerfd, &file));
	file->wait_queue = &TAKE(timerfd)->readers;
	*out = file;
	return 0;
}

struct timerfd *timerfd_of(const struct file *file)
{
	return file->operations == &timerfd_operations ? file->data : NULL;
}

void timerfd_set(struct timerfd *timerfd, struct timer_setting setting, uint32_t flags)
{
	timerfd->preset_count = 0;
	timerfd->flags = flags;
	interval_timer_set(&timerfd->timer, setting, flags & LX_TIMER_ABSTIME);
}

struct timer_setting timerfd_get(const struct timerfd *timerfd)
{
	return interval_timer_get(&timerfd->timer);
}
