#include "platform/kvm/view.h"

#include <linux/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/containers.h"
#include "base/host.h"
#include "base/memory.h"
#include "platform/kvm/machine.h"

/* With the gaps between them, these take up to half of the mappings that the host allows a process. */
#define MAX_VIEWS 16384

struct view {
	unsigned references;
	uint64_t physical;
	uint64_t length;
	uint64_t offset;
	bool shared;
	bool writable;
	struct stat file;
	TAILQ_ENTRY(view) link;
};

/* By address. */
static TAILQ_HEAD(view_list, view) views = TAILQ_HEAD_INITIALIZER(views);
static unsigned view_count;
static pid_t own_pid;

void views_init(void)
{
	own_pid = host_call(SYS_getpid);
}

/* Some file systems give two files one number. */
static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Private mappings never write to their view, so programs and libraries need only one each. */
static struct view *reusable_find(const struct platform_mapping *mapping, const struct stat *file)
{
	struct view *view;
	TAILQ_FOREACH (view, &views, link)
		if (!view->shared && is_same_file(&view->file, file) && view->offset <= mapping->offset &&
		    mapping->range.length <= view->length &&
		    mapping->offset - view->offset <= view->length - mapping->range.length)
			return view;
	return NULL;
}

/* Returns the lowest address with room. `next` gets the view above it, if there is one. */
static int64_t gap_find(uint64_t length, struct view **next)
{
	uint64_t start = machine.views_start;
	TAILQ_FOREACH (*next, &views, link) {
		if ((*next)->physical - start >= length)
			break;
		start = (*next)->physical + (*next)->length;
	}
	return machine.views_end - start >= length ? (int64_t)start : -ENOMEM;
}

static int host_map(const struct view *view, int fd)
{
	const long result =
	        host_call(SYS_mmap, machine_pointer(view->physical), view->length,
	                  PROT_READ | (view->writable ? PROT_WRITE : 0),
	                  MAP_FIXED | (view->shared ? MAP_SHARED : MAP_PRIVATE), fd, view->offset);
	if (result >= 0)
		return 0;
	machine_vacate(view->physical, view->length);
	return result;
}

static int view_new(const struct platform_mapping *mapping, const struct stat *file, struct view **out)
{
	struct view *next = NULL;
	const uint64_t physical = TRY(gap_find(mapping->range.length, &next));
	SCOPED struct view *view = view_count < MAX_VIEWS ? memory_new(struct view) : NULL;
	if (!view)
		return -ENOMEM;
	*view = (struct view){
	        .physical = physical,
	        .length = mapping->range.length,
	        .offset = mapping->offset,
	        .shared = mapping->shared,
	        .writable = mapping->shared && (mapping->protection & PROT_WRITE),
	        .file = *file,
	};
	TRY(host_map(view, mapping->host_fd));
	if (next)
		TAILQ_INSERT_BEFORE(next, view, link);
	else
		TAILQ_INSERT_TAIL(&views, view, link);
	view_count++;
	*out = TAKE(view);
	return 0;
}

int view_get(const struct platform_mapping *mapping, struct view **out, uint64_t *physical)
{
	struct stat file;
	TRY(host_call(SYS_fstat, mapping->host_fd, &file));
	struct view *view = mapping->shared ? NULL : reusable_find(mapping, &file);
	if (!view)
		TRY(view_new(mapping, &file, &view));
	*physical = view->physical + (mapping->offset - view->offset);
	*out = view_ref(view);
	return 0;
}

struct view *view_ref(struct view *view)
{
	view->references++;
	return view;
}

/* A chunk at either end of the view may also hold a neighbour. */
static void chunks_withdraw(const struct view *view)
{
	const struct view *below = TAILQ_PREV(view, view_list, link);
	const struct view *above = TAILQ_NEXT(view, link);
	const uint64_t start = align_down(view->physical, MACHINE_CHUNK_BYTES);
	const uint64_t end = align_up(view->physical + view->length, MACHINE_CHUNK_BYTES);
	machine_withdraw(below ? MAX(start, below->physical + below->length) : start,
	                 above ? MIN(end, above->physical) : end);
}

void view_unref(struct view *view)
{
	if (--view->references > 0)
		return;
	machine_vacate(view->physical, view->length);
	chunks_withdraw(view);
	TAILQ_REMOVE(&views, view, link);
	view_count--;
	memory_free(view);
}

int view_make_writable(struct view *view)
{
	CHECK(view->shared);
	if (!view->writable)
		TRY(host_call(SYS_mprotect, machine_pointer(view->physical), view->length,
		              PROT_READ | PROT_WRITE));
	view->writable = true;
	return 0;
}

/* The host makes page tables for what is copied, which the chunk's charge covers. */
static long host_copy(long number, struct iovec own, uint64_t physical)
{
	TRY(machine_provide(physical));
	own.iov_len = MIN(own.iov_len, MACHINE_CHUNK_BYTES - physical % MACHINE_CHUNK_BYTES);
	const struct iovec viewed = {machine_pointer(physical), own.iov_len};
	const long result = host_call(number, own_pid, &own, 1, &viewed, 1, 0);
	return result > 0 ? result : -EFAULT;
}

long view_read(void *to, uint64_t physical, size_t length)
{
	return host_copy(SYS_process_vm_readv, (struct iovec){to, length}, physical);
}

long view_write(uint64_t physical, const void *from, size_t length)
{
	return host_copy(SYS_process_vm_writev, (struct iovec){(void *)from, length}, physical);
}

int view_populate(uint64_t physical, uint64_t length, bool for_writing)
{
	return host_call(SYS_madvise, machine_pointer(physical), length,
	                 for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

int view_residency(uint64_t physical, uint64_t length, uint8_t *vector)
{
	return host_call(SYS_mincore, machine_pointer(physical), length, vector);
}
