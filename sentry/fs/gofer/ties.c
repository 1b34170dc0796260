#include "sentry/fs/gofer/ties.h"

#include "base/math.h"
#include "base/memory.h"

struct host_ties {
	struct inode_ties ties;
	uint32_t references;
	bool indexed;
	uint64_t device;
	uint64_t number;
	int64_t birth_seconds; /* the host reuses numbers */
	int64_t birth_nanoseconds;
	RB_ENTRY(host_ties) link;
};

static RB_HEAD(ties_tree, host_ties) known_files;

static int file_compare(const struct host_ties *a, const struct host_ties *b)
{
	if (a->number != b->number)
		return COMPARE(a->number, b->number);
	if (a->device != b->device)
		return COMPARE(a->device, b->device);
	if (a->birth_seconds != b->birth_seconds)
		return COMPARE(a->birth_seconds, b->birth_seconds);
	return COMPARE(a->birth_nanoseconds, b->birth_nanoseconds);
}

DEFINE_TREE(ties_tree, host_ties, link, file_compare)

struct inode_ties *host_ties_get(const struct gofer_attributes *host)
{
	SCOPED struct host_ties *fresh = memory_new(struct host_ties);
	if (!fresh)
		return NULL;
	*fresh = (struct host_ties){.indexed = true,
	                            .device = host->device,
	                            .number = host->inode,
	                            .birth_seconds = host->birth_time.seconds,
	                            .birth_nanoseconds = host->birth_time.nanoseconds};
	struct host_ties *file = RB_INSERT(ties_tree, &known_files, fresh);
	if (!file)
		file = TAKE(fresh);
	file->references++;
	return &file->ties;
}

void host_ties_retire(struct inode_ties *ties)
{
	struct host_ties *file = CONTAINER_OF(ties, struct host_ties, ties);
	if (file->indexed)
		RB_REMOVE(ties_tree, &known_files, file);
	file->indexed = false;
}

void host_ties_unref(struct inode_ties *ties)
{
	struct host_ties *file = CONTAINER_OF(ties, struct host_ties, ties);
	if (--file->references > 0)
		return;
	host_ties_retire(ties);
	memory_free(file);
}
