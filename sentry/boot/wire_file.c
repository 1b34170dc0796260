#include "sentry/boot/wire_file.h"

#include <sys/stat.h>

#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"

/* Most wire forms fit this, and a buffer of the greatest size may not fit the Sentry's budget. */
#define FIRST_CAPACITY_BYTES (32 * KIB)
#define GROWTH_FACTOR 8

static int bytes_store(struct bytes wire)
{
	OWNED(host_fd) file = {TRY(host_memfd_new("wire", 0))};
	const size_t written = TRY(host_call(SYS_write, file.number, wire.data, wire.length));
	return written == wire.length ? host_fd_take(&file) : -EFBIG;
}

int wire_file_store(void (*encode)(const void *subject, struct writer *writer), const void *subject,
                    size_t max_bytes)
{
	for (size_t capacity = FIRST_CAPACITY_BYTES;; capacity *= GROWTH_FACTOR) {
		capacity = MIN(capacity, max_bytes);
		SCOPED uint8_t *buffer = memory_alloc_uninitialised(capacity);
		if (!buffer)
			return -ENOMEM;
		struct writer writer = writer_over(buffer, capacity);
		encode(subject, &writer);
		struct bytes wire;
		if (writer_finish(&writer, &wire) == 0)
			return bytes_store(wire);
		if (capacity == max_bytes)
			return -EMSGSIZE;
	}
}

long wire_file_load(int fd, size_t max_bytes, uint8_t **out)
{
	struct stat status = {0};
	TRY(host_call(SYS_fstat, fd, &status));
	if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > max_bytes)
		return -EMSGSIZE;

	SCOPED uint8_t *wire = memory_alloc_uninitialised(status.st_size);
	if (!wire)
		return -ENOMEM;
	const long length = TRY(host_call(SYS_pread64, fd, wire, status.st_size, 0));
	*out = TAKE(wire);
	return length;
}
