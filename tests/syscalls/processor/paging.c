/* No translation outlives its mapping, whatever the number of pages and threads. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define PAGE 4096L
#define WORDS (PAGE / (long)sizeof(long))
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define TABLE_SPAN (512 * PAGE)

/* One entry, a few, most of a page table, and several tables. */
static const long page_counts[] = {1, 7, 300, 1500};
#define FOR_EACH_COUNT(count)                                                                                \
	for (long index = 0, count; index < 4 && ((count) = page_counts[index]); index++)

static _Thread_local sigjmp_buf way_back;

static void on_fault(int signal_number)
{
	siglongjmp(way_back, signal_number);
}

static void faults_catch(void)
{
	OK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL));
	OK(sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_fault}, NULL));
}

/* Each returns the signal that the access raised, or 0. */
static int read_signal(const volatile long *word)
{
	const int signal_number = sigsetjmp(way_back, 1);
	if (!signal_number)
		(void)*word;
	return signal_number;
}

static int write_signal(volatile long *word)
{
	const int signal_number = sigsetjmp(way_back, 1);
	if (!signal_number)
		*word = 0;
	return signal_number;
}

static long *pages_map(void *at, long count)
{
	return OK(mmap(at, count * PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1,
	               0));
}

static void pages_fill(volatile long *pages, long count, long first)
{
	for (long i = 0; i < count; i++)
		pages[i * WORDS] = first + i;
}

static void pages_expect(const volatile long *pages, long count, long first)
{
	for (long i = 0; i < count; i++)
		assert_int_equal(pages[i * WORDS], first + i);
}

TEST(both_sides_of_a_fork_keep_their_own_pages)
{
	FOR_EACH_COUNT(count)
	{
		long *pages = pages_map(NULL, count);
		pages_fill(pages, count, 1000);
		int written[2];
		OK(pipe(written));
		pid_t child;
		CHILD (child) {
			OK(read(written[0], &(char){0}, 1));
			pages_expect(pages, count, 1000);
			pages_fill(pages, count, 3000);
			pages_expect(pages, count, 3000);
		}
		pages_fill(pages, count, 2000);
		OK(write(written[1], "", 1));
		expect_exit(child, 0);
		pages_expect(pages, count, 2000);
	}
}

TEST(a_call_that_writes_after_a_fork_changes_only_the_caller)
{
	long *page = pages_map(NULL, 1);
	*page = 1;
	int ends[2];
	OK(pipe(ends));
	OK(write(ends[1], &(long){2}, sizeof(long)));
	pid_t child;
	CHILD (child) {
		pages_expect(page, 1, 1);
		OK(read(ends[0], page, sizeof(long)));
		pages_expect(page, 1, 2);
	}
	expect_exit(child, 0);
	pages_expect(page, 1, 1);
}

TEST(rights_that_were_used_can_be_taken_away)
{
	faults_catch();
	FOR_EACH_COUNT(count)
	{
		long *pages = pages_map(NULL, count);
		long *last = pages + (count - 1) * WORDS;
		pages_fill(pages, count, 1);
		OK(mprotect(pages, count * PAGE, PROT_READ));
		assert_true(write_signal(pages) == SIGSEGV && write_signal(last) == SIGSEGV);
		pages_expect(pages, count, 1);
		OK(mprotect(pages, count * PAGE, PROT_NONE));
		assert_true(read_signal(pages) == SIGSEGV && read_signal(last) == SIGSEGV);
		OK(mprotect(pages, count * PAGE, READ_WRITE));
		pages_expect(pages, count, 1);
		OK(munmap(pages, count * PAGE));
		assert_true(read_signal(pages) == SIGSEGV && read_signal(last) == SIGSEGV);
	}
}

TEST(pages_that_are_replaced_or_moved_show_what_is_there_now)
{
	FOR_EACH_COUNT(count)
	{
		long *first = pages_map(NULL, count);
		long *second = pages_map(NULL, count);
		pages_fill(first, count, 1000);
		pages_fill(second, count, 5000);
		OK(mremap(first, count * PAGE, count * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, second));
		pages_expect(second, count, 1000);
		pages_map(second, count);
		pages_fill(pages_map(first, count), count, 9000);
		for (long i = 0; i < count; i++)
			assert_int_equal(((volatile long *)second)[i * WORDS], 0);
	}
}

TEST(thousands_of_page_tables_go_at_once)
{
	const long table_count = 5000;
	char *span = OK(mmap(NULL, table_count * TABLE_SPAN, READ_WRITE,
	                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
	madvise(span, table_count * TABLE_SPAN, MADV_NOHUGEPAGE);
	for (int round = 0; round < 2; round++) {
		for (long i = 0; i < table_count; i++)
			assert_int_equal(__sync_fetch_and_add(span + i * TABLE_SPAN, 1), 0);
		OK(madvise(span, table_count * TABLE_SPAN, MADV_DONTNEED));
	}
}

static atomic_bool is_revoked;

/* Returns whether a write went through that began after mprotect had returned. */
static void *write_until_refused(void *volatile page)
{
	if (sigsetjmp(way_back, 1))
		return NULL;
	for (;;) {
		const bool was_revoked = is_revoked;
		++*(volatile long *)page;
		if (was_revoked)
			return page;
	}
}

TEST(a_running_thread_loses_a_right_before_the_call_returns)
{
	faults_catch();
	for (int round = 0; round < 20; round++) {
		long *page = pages_map(NULL, 1);
		is_revoked = false;
		pthread_t writer;
		assert_int_equal(pthread_create(&writer, NULL, write_until_refused, page), 0);
		while (!*(volatile long *)page)
			continue;
		OK(mprotect(page, PAGE, PROT_READ));
		is_revoked = true;
		void *wrote;
		assert_int_equal(pthread_join(writer, &wrote), 0);
		assert_null(wrote);
	}
}

TEST(a_file_that_shrinks_under_its_mapping_raises_sigbus)
{
	faults_catch();
	const int kinds[] = {MAP_SHARED, MAP_PRIVATE};
	for (int i = 0; i < 2; i++) {
		const int fd = OK(open("file", O_RDWR | O_CREAT, 0600));
		OK(ftruncate(fd, 4 * PAGE));
		long *pages = OK(mmap(NULL, 4 * PAGE, READ_WRITE, kinds[i], fd, 0));
		assert_int_equal(read_signal(pages + 2 * WORDS), 0);
		OK(ftruncate(fd, PAGE));
		assert_int_equal(read_signal(pages + 2 * WORDS), SIGBUS);
		assert_int_equal(write_signal(pages + 3 * WORDS), SIGBUS);
		assert_int_equal(write_signal(pages), 0);
		FAILS(pwrite(fd, pages + 2 * WORDS, 8, 0), EFAULT);
		FAILS(pread(fd, pages + 2 * WORDS, 8, 0), EFAULT);
		OK(ftruncate(fd, 4 * PAGE));
		assert_int_equal(write_signal(pages + 3 * WORDS), 0);
	}
}
