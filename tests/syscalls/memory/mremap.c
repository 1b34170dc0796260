#include "tests/syscalls/memory/pages.h"

TEST(mremap_shrinks_and_grows_in_place)
{
	char *pages = pages_new(4);
	memset(pages, 5, 4 * PAGE);
	assert_ptr_equal(mremap(pages, 4 * PAGE, PAGE, 0), pages);
	assert_false(page_is_mapped(pages + PAGE));
	assert_ptr_equal(mremap(pages, PAGE, 3 * PAGE, 0), pages);
	assert_int_equal(pages[0], 5);
	assert_int_equal(pages[2 * PAGE], 0);
	FAILS(mremap(pages, PAGE, 2 * PAGE, 0), ENOMEM);
}

TEST(a_block_keeps_its_contents_through_many_moves)
{
	char *block = pages_new(1);
	for (size_t count = 1; count < 40; count++) {
		block[(count - 1) * PAGE] = (char)count;
		char *target = pages_new(count + 1);
		block = OK(mremap(block, count * PAGE, (count + 1) * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
		                  target));
		assert_ptr_equal(block, target);
		for (size_t i = 0; i < count; i++)
			assert_int_equal(block[i * PAGE], i + 1);
	}
}

TEST(moving_the_middle_of_a_region_leaves_its_ends)
{
	char *pages = pages_new(3);
	pages[PAGE] = 9;
	const char *moved = OK(mremap(pages + PAGE, PAGE, 8 * PAGE, MREMAP_MAYMOVE));
	assert_int_equal(moved[0], 9);
	assert_true(page_is_mapped(pages));
	assert_false(page_is_mapped(pages + PAGE));
	assert_true(page_is_mapped(pages + 2 * PAGE));
}

TEST(dontunmap_leaves_zeros_behind)
{
	char *page = pages_new(1);
	page[0] = 3;
	const char *moved = OK(mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL));
	assert_int_equal(moved[0], 3);
	assert_int_equal(page[0], 0);
}

TEST(a_length_of_zero_duplicates_shared_memory_only)
{
	volatile char *shared = OK(mmap(NULL, PAGE, READ_WRITE, SHARED_ZEROS, -1, 0));
	const volatile char *twin = OK(mremap((void *)shared, 0, PAGE, MREMAP_MAYMOVE));
	shared[0] = 4;
	assert_int_equal(twin[0], 4);
	FAILS(mremap(pages_new(1), 0, PAGE, MREMAP_MAYMOVE), EINVAL);
}

TEST(mremap_refuses_bad_arguments)
{
	char *pages = pages_new(4);
	FAILS(mremap(pages + 1, PAGE, PAGE, 0), EINVAL);
	FAILS(mremap(pages, PAGE, 0, 0), EINVAL);
	FAILS(mremap(pages, PAGE, PAGE, MREMAP_FIXED, pages + 2 * PAGE), EINVAL);
	FAILS(mremap(pages, 2 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, pages + PAGE), EINVAL);
	OK(munmap(pages + PAGE, PAGE));
	FAILS(mremap(pages + PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EFAULT);
	FAILS(mremap(pages, 3 * PAGE, 8 * PAGE, MREMAP_MAYMOVE), EFAULT);
}

TEST(remap_file_pages_rearranges_shared_memory)
{
	char *shared = OK(mmap(NULL, 2 * PAGE, READ_WRITE, SHARED_ZEROS, -1, 0));
	shared[PAGE] = 2;
	OK(remap_file_pages(shared, PAGE, 0, 1, 0));
	assert_int_equal(shared[0], 2);
	FAILS(remap_file_pages(shared, PAGE, PROT_READ, 0, 0), EINVAL);
	FAILS(remap_file_pages(pages_new(1), PAGE, 0, 0, 0), EINVAL);
}
