#include "sentry/fs/dev/memory_devices.h"

#include "abi/device.h"
#include "base/fiber.h"
#include "base/host.h"
#include "base/math.h"
#include "sentry/kernel/wait.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/transfer.h"

/* A long read gives others a turn, and looks for signals, after this much. */
#define TURN_BYTES (256 * KIB)
#define HOLE_BYTES (4 * MIB)
#define RANDOM_PIECE_BYTES (16 * KIB)

static long read_in_turns(struct io *io, long (*put)(struct io *io))
{
	size_t total = 0;
	size_t turn_end = TURN_BYTES;
	while (io->remaining > 0) {
		const long count = put(io);
		if (count < 0)
			return total > 0 ? (long)total : count;
		total += count;
		if (total >= turn_end && io->remaining > 0) {
			turn_end = total + TURN_BYTES;
			fiber_yield();
			if (task_is_interrupted(io->task))
				break;
		}
	}
	return total;
}

/* A thread that reads a hole clears its own buffer, which is quicker than a copy into it. */
static long put_zeros(struct io *io)
{
	static int hole = -1;
	if (hole < 0 && io->remaining >= TURN_BYTES)
		hole = host_memfd_new("hole", HOLE_BYTES);
	const long count = hole < 0 ? -ENOTSUP : mm_transfer(io, PLATFORM_FROM_FILE, hole, 0);
	return count > 0 ? count : io_put_zeros(io, TURN_BYTES);
}

static long put_random(struct io *io)
{
	uint8_t bytes[RANDOM_PIECE_BYTES];
	const size_t length = MIN(sizeof bytes, io->remaining);
	host_random(bytes, length);
	return io_put(io, bytes, length);
}

static long read_nothing(UNUSED struct file *file, UNUSED struct io *io, UNUSED int64_t offset)
{
	return 0;
}

static long read_zeros(UNUSED struct file *file, struct io *io, UNUSED int64_t offset)
{
	return read_in_turns(io, put_zeros);
}

static long read_random(UNUSED struct file *file, struct io *io, UNUSED int64_t offset)
{
	return read_in_turns(io, put_random);
}

/* For random too: the generator is the host's, which the workload does not get to stir. */
static long write_discarding(UNUSED struct file *file, struct io *io, UNUSED int64_t offset)
{
	return io_skip(io, io->remaining);
}

static long write_no_space(UNUSED struct file *file, UNUSED struct io *io, UNUSED int64_t offset)
{
	return -ENOSPC;
}

/* With no object, the mapping is of anonymous memory. */
static int map_zeros(UNUSED struct file *file, UNUSED struct map_request *request, struct memory_object **out)
{
	*out = NULL;
	return 0;
}

static uint32_t random_poll(UNUSED struct file *file)
{
	return LX_POLL_READABLE;
}

static long random_ioctl(struct task *task, UNUSED struct file *file, uint32_t command, guest_addr argument)
{
	const int32_t bits = RANDOM_POOL_BITS;
	switch (command) {
	case LX_RNDGETENTCNT:
		return copy_out(task, argument, &bits, sizeof bits);
	case LX_RNDADDTOENTCNT:
	case LX_RNDADDENTROPY:
	case LX_RNDZAPENTCNT:
	case LX_RNDCLEARPOOL:
	case LX_RNDRESEEDCRNG:
		return -EPERM;
	default:
		return -EINVAL;
	}
}

const struct file_operations null_device_operations = {
        .traits = FILE_IGNORES_SEEK,
        .read = read_nothing,
        .write = write_discarding,
};

const struct file_operations zero_device_operations = {
        .traits = FILE_IGNORES_SEEK,
        .read = read_zeros,
        .write = write_discarding,
        .map = map_zeros,
};

const struct file_operations full_device_operations = {
        .traits = FILE_IGNORES_SEEK,
        .read = read_zeros,
        .write = write_no_space,
};

const struct file_operations random_device_operations = {
        .traits = FILE_IGNORES_SEEK,
        .read = read_random,
        .write = write_discarding,
        .poll = random_poll,
        .ioctl = random_ioctl,
};

const struct file_operations urandom_device_operations = {
        .traits = FILE_IGNORES_SEEK,
        .read = read_random,
        .write = write_discarding,
        .ioctl = random_ioctl,
};
