/* Wire formats, text, the log's escaping, the heap's budget, messages and fibers. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fiber.h"
#include "base/log.h"
#include "base/math.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/text.h"
#include "base/timer.h"
#include "tests/unit/unit.h"

#define LITERAL(string) ((struct bytes){(const uint8_t *)(string), sizeof(string) - 1})

static int sample_read(struct bytes wire)
{
	struct reader reader = reader_over(wire);
	uint16_t small;
	int64_t large;
	const char *string;
	TRY(reader_u16(&reader, &small));
	TRY(reader_i64(&reader, &large));
	TRY(reader_string(&reader, &string));
	assert_true(small == 7 && large == -2);
	assert_string_equal(string, "name");
	return reader_expect_end(&reader);
}

static void test_only_the_whole_message_is_read(UNUSED void **state)
{
	uint8_t buffer[32] = {0};
	struct writer writer = writer_over(buffer, sizeof buffer);
	writer_u16(&writer, 7);
	writer_u64(&writer, -2);
	writer_string(&writer, "name");
	struct bytes wire;
	assert_int_equal(writer_finish(&writer, &wire), 0);
	for (size_t length = 0; length < sizeof buffer; length++)
		assert_int_equal(sample_read((struct bytes){buffer, length}),
		                 length == wire.length ? 0 : -EBADMSG);

	writer_blob(&writer, wire);
	assert_int_equal(writer_finish(&writer, &wire), -EMSGSIZE);
}

static void test_a_string_has_one_nul(UNUSED void **state)
{
	const struct bytes bad[] = {LITERAL("\0\0\0\0"), LITERAL("\2\0\0\0xy"), LITERAL("\3\0\0\0\0y\0"),
	                            LITERAL("\377\377\377\377x\0")};
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct reader reader = reader_over(bad[i]);
		const char *string;
		assert_int_equal(reader_string(&reader, &string), -EBADMSG);
	}
}

static void escape_expect(const char *message, const char *expected)
{
	char line[128] = "";
	struct writer writer = writer_over(line, sizeof line - 1);
	log_escape(&writer, bytes_of_string(message));
	assert_string_equal(line, expected);
}

static void test_the_log_is_plain_text(UNUSED void **state)
{
	escape_expect("naïve € 🙂", "naïve € 🙂");
	escape_expect("\033[2J\n\177", "\\x1b[2J\\x0a\\x7f");
	escape_expect("\302\233", "\\xc2\\x9b");          /* a C1 control */
	escape_expect("\340\200\233", "\\xe0\\x80\\x9b"); /* an overlong escape */
	escape_expect("\342\200\250", "\\xe2\\x80\\xa8"); /* a line separator */
	escape_expect("\342\202", "\\xe2\\x82");
}

static void test_text_grows_and_quotes(UNUSED void **state)
{
	OWNED(text) text = {0};
	assert_string_equal(text_string(&text), "");
	text_append_quoted(&text, LITERAL("a\"\n\0\377"));
	assert_string_equal(text_string(&text), "\"a\\\"\\n\\000\\377\"");
	const size_t before = text.length;
	text_printf(&text, "%5000d", 1);
	assert_int_equal(strlen(text_string(&text)), before + 5000);
	assert_int_equal(text_status(&text), 0);
}

static void test_the_budget_holds(UNUSED void **state)
{
	const uint64_t before = memory_used_bytes();
	memory_set_limit(before + 64 * KIB);
	{
		SCOPED char *block = memory_alloc(48 * KIB);
		assert_non_null(block);
		assert_null(memory_alloc(32 * KIB));
		assert_null(memory_resize(block, 96 * KIB));
		assert_null(memory_array(SIZE_MAX / 2 + 2, 2));
		assert_int_equal(memory_charge(32 * KIB), -ENOMEM);
		OWNED(text) text = {0};
		text_printf(&text, "%40000d", 1);
		assert_int_equal(text_status(&text), -ENOMEM);
	}
	assert_int_equal(memory_used_bytes(), before);
	memory_set_limit(INT64_MAX);
}

static void test_messages_carry_a_descriptor(UNUSED void **state)
{
	int ends[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	OWNED(host_fd) file = {host_memfd_new("test", 5)};
	assert_int_equal(message_send(ends[0], LITERAL("one"), file.number, 0), 0);
	assert_int_equal(message_send(ends[0], LITERAL("too long"), file.number, 0), 0);
	close(ends[0]);

	char buffer[4];
	OWNED(host_fd) received = {-1};
	assert_int_equal(message_receive(ends[1], buffer, sizeof buffer, &received, 0), 3);
	assert_int_equal(lseek(received.number, 0, SEEK_END), 5);
	assert_int_equal(message_receive(ends[1], buffer, sizeof buffer, NULL, 0), -EMSGSIZE);
	assert_int_equal(message_receive(ends[1], buffer, sizeof buffer, NULL, 0), -EPIPE);
	close(ends[1]);
}

static struct fiber_mutex mutex;
static char order[8];

static void mutex_take_turn(void *letter)
{
	FIBER_MUTEX_HOLD(&mutex);
	strncat(order, letter, 1);
	fiber_park();
}

static void fiber_step(struct fiber *fiber)
{
	kernel_enter();
	fiber_wake(fiber);
	kernel_leave();
}

static void test_a_mutex_is_taken_in_turn(UNUSED void **state)
{
	char letters[] = "abc";
	struct fiber *fibers[3];
	for (size_t i = 0; i < ARRAY_SIZE(fibers); i++) {
		assert_int_equal(fiber_new(mutex_take_turn, &letters[i], &fibers[i]), 0);
		fiber_step(fibers[i]);
	}
	fiber_step(fibers[2]); /* spurious */
	for (size_t i = 0; i < ARRAY_SIZE(fibers); i++) {
		assert_int_equal(strlen(order), i + 1);
		fiber_step(fibers[i]);
	}
	assert_string_equal(order, "abc");
	assert_null(mutex.owner);
}

#define RALLY_LENGTH 100000

static struct fiber *players[2];
static unsigned strokes;

static void rally_play(UNUSED void *argument)
{
	while (++strokes < RALLY_LENGTH) {
		fiber_wake(players[strokes % 2]);
		fiber_park();
	}
	if (strokes == RALLY_LENGTH)
		fiber_wake(players[strokes % 2]);
}

static void test_fibers_that_wake_each_other_let_go_of_the_lock(UNUSED void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(players); i++)
		assert_int_equal(fiber_new(rally_play, NULL, &players[i]), 0);
	fiber_step(players[0]);
	assert_in_range(strokes, 1, RALLY_LENGTH - 1);
	while (strokes <= RALLY_LENGTH) {
		kernel_enter();
		kernel_leave();
	}
}

static unsigned long_runs;

static void run_long(UNUSED void *argument)
{
	long_runs++;
	for (const int64_t end_ns = monotonic_now_ns() + ROUND_MAX_NS; monotonic_now_ns() < end_ns;)
		continue;
}

static void test_a_herd_of_slow_fibers_lets_go_of_the_lock(UNUSED void **state)
{
	const unsigned herd = 8;
	kernel_enter();
	for (unsigned i = 0; i < herd; i++) {
		struct fiber *fiber;
		assert_int_equal(fiber_new(run_long, NULL, &fiber), 0);
		fiber_wake(fiber);
	}
	kernel_leave();
	assert_in_range(long_runs, 1, herd - 1);
	while (long_runs < herd) {
		kernel_enter();
		kernel_leave();
	}
}

static unsigned unsupported_count;
static bool last_said_no_more;

static void unsupported_take(const char *message)
{
	unsupported_count++;
	last_said_no_more = strstr(message, "no more");
}

static void flag_refuse(unsigned flag)
{
	LOG_UNSUPPORTED("flag %u", flag);
}

static void test_each_unsupported_flag_is_logged_once_up_to_a_bound(UNUSED void **state)
{
	log_unsupported_sink = unsupported_take;
	for (unsigned i = 0; i < 9; i++)
		flag_refuse(i % 3);
	assert_int_equal(unsupported_count, 3);
	assert_false(last_said_no_more);
	for (unsigned i = 0; i < 2 * LOG_SITE_MAX_MESSAGES; i++)
		flag_refuse(i);
	assert_int_equal(unsupported_count, LOG_SITE_MAX_MESSAGES);
	assert_true(last_said_no_more);
	log_unsupported_sink = NULL;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(test_only_the_whole_message_is_read),
	        cmocka_unit_test(test_a_string_has_one_nul),
	        cmocka_unit_test(test_the_log_is_plain_text),
	        cmocka_unit_test(test_text_grows_and_quotes),
	        cmocka_unit_test(test_the_budget_holds),
	        cmocka_unit_test(test_messages_carry_a_descriptor),
	        cmocka_unit_test(test_a_mutex_is_taken_in_turn),
	        cmocka_unit_test(test_fibers_that_wake_each_other_let_go_of_the_lock),
	        cmocka_unit_test(test_a_herd_of_slow_fibers_lets_go_of_the_lock),
	        cmocka_unit_test(test_each_unsupported_flag_is_logged_once_up_to_a_bound),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
