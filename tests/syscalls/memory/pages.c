/* Advice, residency, locks, seals, policies, and the memory of other processes. */
#include "tests/syscalls/memory/pages.h"

#include <linux/mempolicy.h>
#include <sys/uio.h>

#define SYS_MSEAL 462
#define NOBODY 65534

TEST(dontneed_discards_private_pages_and_remove_discards_shared_ones)
{
	char *private = pages_new(2);
	char *shared = OK(mmap(NULL, PAGE, READ_WRITE, SHARED_ZEROS, -1, 0));
	private[0] = private[PAGE] = shared[0] = 1;
	OK(madvise(private, PAGE, MADV_DONTNEED));
	OK(madvise(shared, PAGE, MADV_DONTNEED));
	assert_int_equal(private[0], 0);
	assert_int_equal(private[PAGE], 1);
	assert_int_equal(shared[0], 1);
	OK(madvise(shared, PAGE, MADV_REMOVE));
	assert_int_equal(shared[0], 0);
	FAILS(madvise(private, PAGE, MADV_REMOVE), EINVAL);
	FAILS(madvise(shared, PAGE, MADV_FREE), EINVAL);
	FAILS(madvise(private, PAGE, 999), EINVAL);
}

TEST(advice_reaches_past_a_hole_and_reports_it)
{
	char *pages = pages_new(3);
	pages[2 * PAGE] = 1;
	OK(munmap(pages + PAGE, PAGE));
	FAILS(madvise(pages, 3 * PAGE, MADV_DONTNEED), ENOMEM);
	assert_int_equal(pages[2 * PAGE], 0);
}

TEST(dontneed_discards_every_region_before_one_that_refuses)
{
	char *pages = pages_new(6);
	for (int i = 0; i < 6; i++)
		pages[i * PAGE] = 1;
	OK(mprotect(pages + PAGE, PAGE, PROT_READ));
	OK(munmap(pages + 2 * PAGE, PAGE));
	OK(mlock(pages + 4 * PAGE, PAGE));
	FAILS(madvise(pages, 6 * PAGE, MADV_DONTNEED), EINVAL);
	assert_int_equal(pages[0] + pages[PAGE] + pages[3 * PAGE], 0);
	assert_int_equal(pages[4 * PAGE] + pages[5 * PAGE], 2);
}

TEST(fork_omits_and_wipes_as_advised)
{
	char *pages = pages_new(3);
	memset(pages, 1, 3 * PAGE);
	OK(madvise(pages, PAGE, MADV_DONTFORK));
	OK(madvise(pages + PAGE, 2 * PAGE, MADV_WIPEONFORK));
	OK(madvise(pages + 2 * PAGE, PAGE, MADV_KEEPONFORK));
	pid_t child;
	CHILD (child) {
		assert_false(page_is_mapped(pages));
		assert_int_equal(pages[PAGE], 0);
		assert_int_equal(pages[2 * PAGE], 1);
	}
	expect_exit(child, 0);
	expect_write_kills(pages, SIGSEGV);
	assert_int_equal(pages[PAGE], 1);
}

TEST(mincore_sees_touched_pages)
{
	char *pages = pages_new(3);
	pages[PAGE] = 1;
	unsigned char resident[3];
	OK(mincore(pages, 3 * PAGE, resident));
	assert_memory_equal(resident, "\0\1\0", 3);
	OK(munmap(pages + 2 * PAGE, PAGE));
	FAILS(mincore(pages, 3 * PAGE, resident), ENOMEM);
	FAILS(mincore(pages, PAGE, (unsigned char *)pages + 2 * PAGE), EFAULT);
}

TEST(locks_are_counted_once_and_not_inherited)
{
	char *pages = pages_new(4);
	OK(mlock(pages, 2 * PAGE));
	OK(mlock(pages + PAGE + 1, PAGE));
	assert_int_equal(status_kib("VmLck"), 12);
	unsigned char resident[3];
	OK(mincore(pages, 3 * PAGE, resident));
	assert_memory_equal(resident, "\1\1\1", 3);
	FAILS(madvise(pages, PAGE, MADV_DONTNEED), EINVAL);
	FAILS(msync(pages, PAGE, MS_INVALIDATE), EBUSY);
	pid_t child;
	CHILD (child)
		assert_int_equal(status_kib("VmLck"), 0);
	expect_exit(child, 0);
	OK(munlock(pages, PAGE));
	assert_int_equal(status_kib("VmLck"), 8);
	OK(munlockall());
	assert_int_equal(status_kib("VmLck"), 0);
}

TEST(write_only_pages_are_faulted_in_too)
{
	unsigned char resident[3];
	char *private = OK(mmap(NULL, 2 * PAGE, PROT_WRITE, PRIVATE_ZEROS, -1, 0));
	char *shared = OK(mmap(NULL, PAGE, PROT_WRITE, SHARED_ZEROS | MAP_POPULATE, -1, 0));
	OK(mlock(private, PAGE));
	OK(madvise(private + PAGE, PAGE, MADV_POPULATE_WRITE));
	OK(mincore(private, 2 * PAGE, resident));
	OK(mincore(shared, PAGE, resident + 2));
	assert_memory_equal(resident, "\1\1\1", 3);
}

TEST(locks_stay_within_their_limit)
{
	if (geteuid() == 0)
		OK(setuid(NOBODY));
	char *pages = pages_new(4);
	OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){2 * PAGE, 2 * PAGE}));
	FAILS(mlock(pages, 3 * PAGE), ENOMEM);
	FAILS(mlockall(MCL_CURRENT), ENOMEM);
	FAILS(mlockall(MCL_ONFAULT), EINVAL);
	OK(mlockall(MCL_FUTURE));
	FAILS(mmap(NULL, 3 * PAGE, READ_WRITE, PRIVATE_ZEROS, -1, 0), EAGAIN);
	OK(munlockall());
	OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}));
	FAILS(mlock(pages, PAGE), EPERM);
}

TEST(a_sealed_region_cannot_be_changed)
{
	char *pages = pages_new(2);
	OK(mprotect(pages, PAGE, PROT_READ));
	const long result = syscall(SYS_MSEAL, pages, PAGE, 0);
	require_host_support(result);
	OK(result);
	FAILS(munmap(pages, 2 * PAGE), EPERM);
	FAILS(mprotect(pages, PAGE, READ_WRITE), EPERM);
	FAILS(mremap(pages, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EPERM);
	FAILS(mmap(pages, PAGE, READ_WRITE, PRIVATE_ZEROS | MAP_FIXED, -1, 0), EPERM);
	FAILS(madvise(pages, PAGE, MADV_DONTNEED), EPERM);
	OK(munmap(pages + PAGE, PAGE));
	FAILS(syscall(SYS_MSEAL, pages, 2 * PAGE, 0), ENOMEM);
}

TEST(policies_are_kept_for_tasks_and_for_regions)
{
	int mode = -1;
	unsigned long nodes[16] = {1};
	const unsigned long node_bits = sizeof nodes * 8;
	const long result = syscall(SYS_set_mempolicy, MPOL_BIND, nodes, node_bits);
	if (result == -1 && errno == EPERM)
		test_skip("a container's filter refuses policies");
	require_host_support(result);
	OK(result);
	pid_t child;
	CHILD (child) {
		OK(syscall(SYS_get_mempolicy, &mode, nodes, node_bits, NULL, 0));
		assert_int_equal(mode, MPOL_BIND);
		assert_int_equal(nodes[0], 1);
	}
	expect_exit(child, 0);
	FAILS(syscall(SYS_set_mempolicy, MPOL_DEFAULT, nodes, node_bits), EINVAL);
	FAILS(syscall(SYS_set_mempolicy, MPOL_BIND, NULL, 0), EINVAL);

	char *pages = pages_new(2);
	OK(syscall(SYS_mbind, pages, PAGE, MPOL_INTERLEAVE, nodes, node_bits, 0));
	OK(syscall(SYS_get_mempolicy, &mode, NULL, 0, pages, MPOL_F_ADDR));
	assert_int_equal(mode, MPOL_INTERLEAVE);
	OK(syscall(SYS_get_mempolicy, &mode, NULL, 0, pages + PAGE, MPOL_F_ADDR));
	assert_int_equal(mode, MPOL_DEFAULT);
}

TEST(a_parent_reads_and_writes_its_childs_memory_up_to_a_fault)
{
	char *pages = pages_new(2);
	OK(mprotect(pages + PAGE, PAGE, PROT_NONE));
	pid_t child;
	CHILD (child)
		pause();

	char text[] = "abcdefgh";
	char back[8] = {0};
	const struct iovec remote = {pages + PAGE - 4, 8};
	assert_int_equal(process_vm_writev(child, &(struct iovec){text, 8}, 1, &remote, 1, 0), 4);
	const struct iovec halves[] = {{back + 4, 2}, {back, 2}};
	assert_int_equal(process_vm_readv(child, halves, 2, &remote, 1, 0), 4);
	assert_memory_equal(back, "cd\0\0ab\0\0", 8);
	assert_int_equal(pages[PAGE - 4], 0);
	FAILS(process_vm_readv(child, halves, 2, &(struct iovec){pages + PAGE, 1}, 1, 0), EFAULT);
	FAILS(process_vm_readv(child, halves, 2, &remote, 1, 1), EINVAL);

	OK(kill(child, SIGKILL));
	expect_killed(child, SIGKILL);
	FAILS(process_vm_readv(child, halves, 2, &remote, 1, 0), ESRCH);
}

TEST(another_users_memory_is_closed)
{
	require_root();
	const pid_t parent = getpid();
	pid_t child;
	CHILD (child) {
		OK(setuid(NOBODY));
		char byte = 0;
		const struct iovec vector = {&byte, 1};
		FAILS(process_vm_readv(parent, &vector, 1, &vector, 1, 0), EPERM);
		FAILS(process_vm_writev(parent, &vector, 1, &vector, 1, 0), EPERM);
	}
	expect_exit(child, 0);
}
