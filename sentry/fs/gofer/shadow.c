#include "sentry/fs/gofer/shadow.h"

#include <linux/falloc.h>
#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/gofer/attributes.h"
#include "sentry/fs/gofer/counted.h"
#include "sentry/fs/gofer/file.h"
#include "sentry/kernel/notice.h"

static LIST_HEAD(, shadow) shadows;
static uint8_t in_memory[GOFER_MAX_WRITE_BYTES];
static uint8_t on_host[GOFER_MAX_WRITE_BYTES];

int shadow_resize(struct shadow *shadow, uint64_t size_bytes)
{
	const uint64_t growth = size_bytes - MIN(size_bytes, shadow->size_bytes);
	TRY(memory_charge(growth));
	const int error = host_call(SYS_ftruncate, shadow->object.host_fd, size_bytes);
	const uint64_t reached = error < 0 ? shadow->size_bytes : size_bytes;
	memory_uncharge(shadow->size_bytes + growth - reached);
	shadow->size_bytes = reached;
	return error;
}

int shadow_write(struct shadow *shadow, struct bytes data, uint64_t offset)
{
	if (offset + data.length > shadow->size_bytes)
		TRY(shadow_resize(shadow, offset + data.length));
	const size_t written =
	        TRY(host_call(SYS_pwrite64, shadow->object.host_fd, data.data, data.length, offset));
	return written == data.length ? 0 : -ENOMEM;
}

int shadow_allocate(struct shadow *shadow, uint32_t mode, int64_t offset, int64_t length)
{
	const uint64_t end = add_saturating(offset, length);
	if (!(mode & FALLOC_FL_KEEP_SIZE) && end > shadow->size_bytes)
		TRY(shadow_resize(shadow, end));
	if (!(mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)))
		return 0;
	return host_call(SYS_fallocate, shadow->object.host_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
	                 offset, length);
}

int shadow_write_back(struct shadow *shadow, uint64_t offset, uint64_t length)
{
	while (length > 0 && offset < shadow->size_bytes) {
		const size_t wanted = MIN(length, sizeof on_host);
		const size_t present = TRY(host_call(SYS_pread64, shadow->file_fd, on_host, wanted, offset));
		const size_t count =
		        TRY(host_call(SYS_pread64, shadow->object.host_fd, in_memory, present, offset));
		/* The host has cut the file short. */
		if (count == 0)
			return 0;
		const long done =
		        memcmp(in_memory, on_host, count) == 0
		                ? (long)count
		                : TRY(counted_write_piece(shadow->node, (struct bytes){in_memory, count},
		                                          offset, false));
		if (done == 0)
			return -EIO;
		offset += done;
		length -= done;
	}
	return 0;
}

static void shadow_write_back_all(struct shadow *shadow)
{
	const int error = shadow_write_back(shadow, 0, INT64_MAX);
	if (error < 0)
		notice_print("changes to a mapping of %s did not reach the host: %s",
		             shadow->node->name ? shadow->node->name : "a file", error_text(error));
}

void gofer_mappings_write_back(void)
{
	struct shadow *shadow;
	LIST_FOREACH (shadow, &shadows, link)
		shadow_write_back_all(shadow);
}

static void shadow_release(struct memory_object *object)
{
	struct shadow *shadow = CONTAINER_OF(object, struct shadow, object);
	struct gofer_inode *node = shadow->node;
	if (node->shadow) {
		shadow_write_back_all(shadow);
		LIST_REMOVE(shadow, link);
	}
	node->shadow = NULL;
	writer_let_go(node);
	gofer_inode_unref(node);
	memory_uncharge(shadow->size_bytes);
	host_close(object->host_fd);
	memory_free(shadow);
}

static int shadow_sync(struct memory_object *object, uint64_t offset, uint64_t length)
{
	struct shadow *shadow = CONTAINER_OF(object, struct shadow, object);
	TRY(shadow_write_back(shadow, offset, length));
	return descriptor_sync_data(shadow->file_fd);
}

static const struct memory_object_operations shadow_operations = {
        .release = shadow_release,
        .sync = shadow_sync,
};

static int shadow_fill(struct shadow *shadow)
{
	TRY(attributes_fetch_by_fd(shadow->node, shadow->file_fd));
	TRY(shadow_resize(shadow, shadow->node->inode.attributes.size));
	memset(in_memory, 0, sizeof in_memory);
	for (uint64_t offset = 0; offset < shadow->size_bytes;) {
		const size_t count =
		        TRY(host_call(SYS_pread64, shadow->file_fd, on_host, sizeof on_host, offset));
		if (count == 0)
			return 0;
		if (memcmp(on_host, in_memory, count) != 0)
			TRY(shadow_write(shadow, (struct bytes){on_host, count}, offset));
		offset += count;
	}
	return 0;
}

int shadow_new(struct gofer_inode *node, struct memory_identity identity, struct memory_object **out)
{
	OWNED(host_fd) memory = {TRY(host_memfd_new("shadow", 0))};
	struct shadow *shadow = memory_new(struct shadow);
	if (!shadow)
		return -ENOMEM;
	memory_object_init(&shadow->object, &shadow_operations, host_fd_take(&memory), identity);
	OWNED(memory_object) *object = &shadow->object;
	shadow->node = gofer_inode_ref(node);
	shadow->file_fd = writer_hold(node);
	TRY(shadow_fill(shadow));

	node->shadow = shadow;
	LIST_INSERT_HEAD(&shadows, shadow, link);
	*out = TAKE(object);
	return 0;
}
