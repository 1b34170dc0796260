/*
 * Linked with --wrap into the faulty programs: fails the allocation, of memory or on the host, that the plan
 * names.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "base/memory.h"
#include "tests/faults/plan.h"

#define CENSUS_MAX_DESCRIPTORS 512

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
int real_memory_charge(uint64_t bytes) __asm__("__real_memory_charge");
long real_host_syscall(long number, long a, long b, long c, long d, long e,
                       long f) __asm__("__real_host_syscall");
void *faulty_malloc(size_t size) __asm__("__wrap_malloc");
void *faulty_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *faulty_realloc(void *block, size_t size) __asm__("__wrap_realloc");
int faulty_memory_charge(uint64_t bytes) __asm__("__wrap_memory_charge");
long faulty_host_syscall(long number, long a, long b, long c, long d, long e,
                         long f) __asm__("__wrap_host_syscall");

static struct plan *plan; /* NULL if it is for another program */
static bool is_file_gofer;
static bool is_warden; /* it is the same program as the Sentry */

__attribute__((constructor)) static void plan_map(void)
{
	char path[PATH_MAX + sizeof PLAN_FILE] = {0};
	CHECK(readlink("/proc/self/exe", path, PATH_MAX) > 0);
	memcpy(strrchr(path, '/') + 1, PLAN_FILE, sizeof PLAN_FILE);
	const int file = open(path, O_RDWR);
	struct plan *mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	CHECK(mapped != MAP_FAILED);
	close(file);
	if (strcmp(mapped->program, program_invocation_short_name) == 0)
		plan = mapped;
	is_file_gofer = strcmp(program_invocation_short_name, "sentry-gofer") == 0;
}

static bool is_due(void)
{
	long left = plan ? plan->countdown : 0;
	while (left > 0 &&
	       !atomic_compare_exchange_weak(&plan->countdown, &left, left == 1 ? plan->persists : left - 1))
		continue;
	if (left == 1)
		plan->failure_count++;
	return left == 1;
}

static void *no_memory(void)
{
	errno = ENOMEM;
	return NULL;
}

void *faulty_malloc(size_t size)
{
	return is_due() ? no_memory() : real_malloc(size);
}

void *faulty_calloc(size_t count, size_t size)
{
	return is_due() ? no_memory() : real_calloc(count, size);
}

void *faulty_realloc(void *block, size_t size)
{
	return is_due() ? no_memory() : real_realloc(block, size);
}

int faulty_memory_charge(uint64_t bytes)
{
	return is_due() ? -ENOMEM : real_memory_charge(bytes);
}

/* What the call gives when the host has run out; 0 if it takes nothing. */
static long shortage_error(long number, long second_argument)
{
	switch (number) {
	case SYS_openat:
	case SYS_openat2:
	case SYS_dup:
	case SYS_memfd_create:
	case SYS_inotify_init1:
	case SYS_eventfd2:
	case SYS_signalfd4:
	case SYS_timerfd_create:
	case SYS_epoll_create1:
	case SYS_socketpair:
		return -EMFILE;
	case SYS_pidfd_open:
		return -ENFILE;
	case SYS_fcntl:
		return second_argument == F_DUPFD_CLOEXEC ? -EMFILE : 0;
	case SYS_epoll_ctl:
		return second_argument == EPOLL_CTL_ADD ? -ENOMEM : 0;
	case SYS_mmap:
		return -ENOMEM;
	case SYS_mkdirat:
	case SYS_mknodat:
	case SYS_symlinkat:
	case SYS_linkat:
	case SYS_renameat2:
	case SYS_setxattr:
	case SYS_inotify_add_watch:
	case SYS_pwrite64:
	case SYS_pwritev2:
		return -ENOSPC;
	default:
		return 0;
	}
}

/* Each program's filter has its own way to ask. */
static bool descriptor_is_open(int fd)
{
	struct statx status;
	if (is_file_gofer)
		return real_host_syscall(SYS_statx, fd, (long)"", AT_EMPTY_PATH, 0, (long)&status, 0) == 0;
	return real_host_syscall(SYS_fstat, fd, (long)&status, 0, 0, 0, 0) == 0;
}

static void census_take(void)
{
	long count = 0;
	for (int fd = 0; fd < CENSUS_MAX_DESCRIPTORS; fd++)
		count += descriptor_is_open(fd);
	plan->descriptor_count = count;
	plan->used_bytes = (long)memory_used_bytes();
	plan->wants_census = false;
}

long faulty_host_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	is_warden |= number == SYS_prctl && a == PR_SET_NAME && strcmp((char *)b, "sentry-warden") == 0;
	if (plan && plan->wants_census && !is_warden)
		census_take();
	/* The warden waits for a shortage to end, and a sweep ends it only once the warden has acted. */
	const long error = is_warden && plan && plan->persists ? 0 : shortage_error(number, b);
	return error && is_due() ? error : real_host_syscall(number, a, b, c, d, e, f);
}
