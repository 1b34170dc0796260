/* A hot call's small buffers may take a short cut. Its data and its faults are the same as ever. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define HOT 200
#define PAGE 4096
#define LONGEST_BYTES 1100
#define GUARD_BYTE 0xee

static int ends[2];

static void calls_heat(void)
{
	OK(pipe2(ends, O_NONBLOCK));
	for (int i = 0; i < HOT; i++) {
		char byte = 'x';
		struct stat status;
		OK(write(ends[1], &byte, 1));
		OK(read(ends[0], &byte, 1));
		OK(stat(".", &status));
	}
}

/* Two pages, the second of which has this protection. Returns their boundary. */
static uint8_t *boundary_new(int protection)
{
	uint8_t *pages = OK(mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	OK(mprotect(pages + PAGE, PAGE, protection));
	return pages + PAGE;
}

TEST(every_length_arrives_whole_and_no_longer)
{
	calls_heat();
	uint8_t *boundary = boundary_new(PROT_READ | PROT_WRITE);
	for (size_t length = 1; length <= LONGEST_BYTES; length++) {
		uint8_t *sent = boundary - length % HOT;
		uint8_t received[LONGEST_BYTES + 1];
		for (size_t i = 0; i < length; i++)
			sent[i] = length + i;
		memset(received, GUARD_BYTE, sizeof received);
		assert_int_equal(write(ends[1], sent, length), length);
		assert_int_equal(read(ends[0], received, sizeof received), length);
		assert_memory_equal(received, sent, length);
		assert_int_equal(received[length], GUARD_BYTE);
	}
}

TEST(unreadable_input_is_a_fault)
{
	calls_heat();
	uint8_t *boundary = boundary_new(PROT_NONE);
	struct stat status;
	FAILS(write(ends[1], boundary, 1), EFAULT);
	FAILS(stat((char *)boundary, &status), EFAULT);

	memcpy(boundary - 2, ".", 2);
	OK(stat((char *)boundary - 2, &status));
	boundary[-1] = '.';
	FAILS(stat((char *)boundary - 2, &status), EFAULT);
}

TEST(unwritable_output_is_a_fault_and_loses_nothing)
{
	calls_heat();
	uint8_t *boundary = boundary_new(PROT_READ);
	FAILS(stat(".", (struct stat *)boundary), EFAULT);
	FAILS(stat(".", (struct stat *)(boundary - sizeof(long))), EFAULT);

	char byte = 0;
	OK(write(ends[1], "k", 1));
	FAILS(read(ends[0], boundary, 1), EFAULT);
	assert_int_equal(read(ends[0], &byte, 1), 1);
	assert_int_equal(byte, 'k');
}

TEST(a_mapping_past_the_end_of_its_file_is_a_fault)
{
	calls_heat();
	const int empty = OK(open("empty", O_RDWR | O_CREAT, 0600));
	void *page = OK(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, empty, 0));
	FAILS(write(ends[1], page, 1), EFAULT);
	FAILS(stat(".", page), EFAULT);
}

TEST(the_direction_flag_reverses_no_copy)
{
	OK(pipe(ends));
	for (int i = 0; i < HOT; i++) {
		char text[] = "forwards";
		for (int reads = 0; reads <= 1; reads++) {
			long result = reads ? SYS_read : SYS_write;
			__asm__ volatile(
			        "std; syscall; cld; jmp 1f; .balign 16, 0xcc; jmp 1f; .balign 16, 0xcc; 1:"
			        : "+a"(result)
			        : "D"(ends[!reads]), "S"(text), "d"(sizeof text)
			        : "rcx", "r11", "memory");
			assert_int_equal(result, sizeof text);
			assert_string_equal(text, "forwards");
			memset(text, 0, sizeof text);
		}
	}
}

static volatile uint8_t *landing;
static volatile uint8_t seen_by_handler;

static void landing_look(int number)
{
	(void)number;
	seen_by_handler = *landing;
}

/* Taking the last byte of a full pipe makes room, for which the writing end sends its owner SIGIO. */
TEST(a_handler_that_the_call_causes_sees_its_output)
{
	calls_heat();
	char page[PAGE] = {[PAGE - 1] = 's'};
	OK(fcntl(ends[1], F_SETPIPE_SZ, PAGE));
	OK(write(ends[1], page, PAGE));
	OK(read(ends[0], page, PAGE - 1));
	landing = boundary_new(PROT_READ | PROT_WRITE);
	OK(signal(SIGIO, landing_look));
	OK(fcntl(ends[1], F_SETOWN, getpid()));
	OK(fcntl(ends[1], F_SETFL, O_ASYNC));
	OK(read(ends[0], (void *)landing, 1));
	assert_int_equal(seen_by_handler, 's');
}
