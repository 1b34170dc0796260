#include "tests/syscalls/memory/pages.h"

TEST(private_memory_is_copied_by_fork_and_shared_memory_is_not)
{
	char *private = pages_new(1);
	char *shared = OK(mmap(NULL, PAGE, READ_WRITE, SHARED_ZEROS, -1, 0));
	private[0] = shared[0] = 1;
	pid_t child;
	CHILD (child) {
		assert_int_equal(private[0], 1);
		private[0] = shared[0] = 2;
	}
	expect_exit(child, 0);
	assert_int_equal(private[0], 1);
	assert_int_equal(shared[0], 2);
}

TEST(mmap_refuses_bad_arguments)
{
	char *page = pages_new(1);
	FAILS(mmap(NULL, 0, PROT_READ, PRIVATE_ZEROS, -1, 0), EINVAL);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_ANONYMOUS, -1, 0), EINVAL);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0), EBADF);
	FAILS(mmap(NULL, SIZE_MAX, PROT_READ, PRIVATE_ZEROS, -1, 0), ENOMEM);
	FAILS(mmap(NULL, 1UL << 60, PROT_NONE, PRIVATE_ZEROS, -1, 0), ENOMEM);
	FAILS(mmap(page + 1, PAGE, PROT_READ, PRIVATE_ZEROS | MAP_FIXED, -1, 0), EINVAL);
	FAILS(mmap(page, PAGE, PROT_READ, PRIVATE_ZEROS | MAP_FIXED_NOREPLACE, -1, 0), EEXIST);
	FAILS(syscall(SYS_mmap, -PAGE, 2 * PAGE, PROT_READ, PRIVATE_ZEROS | MAP_FIXED, -1, 0), ENOMEM);
	FAILS(munmap(page + 1, PAGE), EINVAL);
	FAILS(munmap(page, 0), EINVAL);
	FAILS(munmap(page, -PAGE), EINVAL);
}

TEST(a_hint_is_used_only_where_there_is_room)
{
	char *pages = pages_new(3);
	OK(munmap(pages + PAGE, PAGE));
	assert_ptr_not_equal(OK(mmap(pages + PAGE, 2 * PAGE, PROT_READ, PRIVATE_ZEROS, -1, 0)), pages + PAGE);
	assert_ptr_equal(OK(mmap(pages + PAGE, PAGE, PROT_READ, PRIVATE_ZEROS, -1, 0)), pages + PAGE);
	assert_true((uintptr_t)OK(mmap(NULL, PAGE, PROT_READ, PRIVATE_ZEROS | MAP_32BIT, -1, 0)) < 1UL << 31);
}

TEST(a_fixed_mapping_replaces_only_its_own_range)
{
	char *pages = pages_new(3);
	memset(pages, 7, 3 * PAGE);
	OK(mmap(pages + PAGE, PAGE, READ_WRITE, PRIVATE_ZEROS | MAP_FIXED, -1, 0));
	assert_int_equal(pages[PAGE - 1], 7);
	assert_int_equal(pages[PAGE], 0);
	assert_int_equal(pages[2 * PAGE], 7);
}

TEST(unmapped_and_protected_pages_fault_for_code_and_for_syscalls)
{
	char *pages = pages_new(3);
	OK(mprotect(pages, PAGE, PROT_READ));
	OK(munmap(pages + PAGE, PAGE));
	expect_write_kills(pages, SIGSEGV);
	expect_write_kills(pages + PAGE, SIGSEGV);
	FAILS(syscall(SYS_getcwd, pages, PAGE), EFAULT);
	FAILS(syscall(SYS_chdir, pages + PAGE), EFAULT);
	pages[2 * PAGE] = 1;
}

TEST(a_string_may_end_on_the_last_mapped_byte)
{
	char *pages = pages_new(2);
	OK(munmap(pages + PAGE, PAGE));
	memcpy(pages + PAGE - 2, "/", 2);
	OK(chdir(pages + PAGE - 2));
	pages[PAGE - 1] = '/';
	FAILS(chdir(pages + PAGE - 2), EFAULT);
}

TEST(mprotect_stops_at_a_hole)
{
	char *pages = pages_new(3);
	OK(munmap(pages + PAGE, PAGE));
	FAILS(mprotect(pages, 3 * PAGE, PROT_READ), ENOMEM);
	expect_write_kills(pages, SIGSEGV);
	pages[2 * PAGE] = 1;
	FAILS(mprotect(pages + 1, PAGE, PROT_READ), EINVAL);
	FAILS(mprotect(pages, PAGE, PROT_READ | PROT_GROWSDOWN), EINVAL);
	FAILS(mprotect(pages, PAGE, 0x1000), EINVAL);
}

static size_t region_count(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	assert_non_null(maps);
	size_t count = 0;
	for (int character; (character = getc(maps)) != EOF;)
		count += character == '\n';
	fclose(maps);
	return count;
}

TEST(regions_split_and_join_again)
{
	char *pages = pages_new(201);
	region_count();
	const size_t before = region_count();
	for (size_t i = 1; i < 201; i += 2)
		OK(mprotect(pages + i * PAGE, PAGE, PROT_READ));
	assert_int_equal(region_count(), before + 200);
	OK(mprotect(pages, 201 * PAGE, READ_WRITE));
	assert_int_equal(region_count(), before);
}

TEST(the_break_moves_both_ways_but_not_into_a_mapping)
{
	const uintptr_t start = (syscall(SYS_brk, 0) + PAGE - 1) & -PAGE;
	char *heap = (char *)start;
	assert_int_equal(syscall(SYS_brk, start + 2 * PAGE), start + 2 * PAGE);
	heap[PAGE] = 1;
	assert_int_equal(syscall(SYS_brk, start + 1), start + 1);
	assert_false(page_is_mapped(heap + PAGE));
	assert_int_equal(syscall(SYS_brk, start + 2 * PAGE), start + 2 * PAGE);
	assert_int_equal(heap[PAGE], 0);

	OK(mmap(heap + 8 * PAGE, PAGE, PROT_READ, PRIVATE_ZEROS | MAP_FIXED_NOREPLACE, -1, 0));
	assert_int_equal(syscall(SYS_brk, start + 16 * PAGE), start + 2 * PAGE);
	assert_int_equal(syscall(SYS_brk, -1L), start + 2 * PAGE);
}

TEST(limits_on_address_space_and_data_hold)
{
	const size_t size = 64 << 20;
	const rlim_t data_bytes = status_kib("VmData") * 1024 + size / 2;
	OK(setrlimit(RLIMIT_DATA, &(struct rlimit){data_bytes, data_bytes}));
	FAILS(mmap(NULL, size, READ_WRITE, PRIVATE_ZEROS, -1, 0), ENOMEM);
	char *reserved = OK(mmap(NULL, size, PROT_NONE, PRIVATE_ZEROS, -1, 0));
	FAILS(mprotect(reserved, size, READ_WRITE), ENOMEM);

	const rlim_t mapped_bytes = status_kib("VmSize") * 1024 + size / 2;
	OK(setrlimit(RLIMIT_AS, &(struct rlimit){mapped_bytes, mapped_bytes}));
	FAILS(mmap(NULL, size, PROT_NONE, PRIVATE_ZEROS, -1, 0), ENOMEM);
	OK(mmap(reserved, size, PROT_NONE, PRIVATE_ZEROS | MAP_FIXED, -1, 0));
}

TEST(a_region_that_grows_down_stops_short_of_its_neighbour)
{
	char *area = pages_new(1024);
	OK(munmap(area + PAGE, 1023 * PAGE));
	char *top = OK(
	        mmap(area + 1023 * PAGE, PAGE, READ_WRITE, PRIVATE_ZEROS | MAP_FIXED | MAP_GROWSDOWN, -1, 0));
	*(volatile char *)(top - 10 * PAGE) = 1;
	assert_true(page_is_mapped(top - 5 * PAGE));
	assert_false(page_is_mapped(top - 11 * PAGE));
	expect_write_kills(area + 2 * PAGE, SIGSEGV);
}

TEST(the_stack_grows_to_a_raised_limit_and_no_further)
{
	const size_t limit_bytes = 32 << 20;
	struct rlimit limit;
	OK(getrlimit(RLIMIT_STACK, &limit));
	if (limit.rlim_max < limit_bytes)
		test_skip("the hard limit on the stack is low");
	limit.rlim_cur = limit_bytes;
	OK(setrlimit(RLIMIT_STACK, &limit));
	char *here = __builtin_frame_address(0);
	*(volatile char *)(here - limit_bytes * 3 / 4) = 1;
	expect_write_kills(here - limit_bytes - PAGE, SIGSEGV);
}

TEST(unmapping_everything_above_the_stack_leaves_the_process_running)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	assert_non_null(maps);
	const uintptr_t user_end = (1UL << 47) - PAGE;
	uintptr_t last_end = 0;
	for (char line[512]; fgets(line, sizeof line, maps);) {
		const uintptr_t end = strtoul(strchr(line, '-') + 1, NULL, 16);
		last_end = end <= user_end ? end : last_end;
	}
	fclose(maps);
	if (last_end < user_end)
		OK(syscall(SYS_munmap, last_end, user_end - last_end));
	assert_true(page_is_mapped(pages_new(1)));
}
