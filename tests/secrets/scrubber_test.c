/* Swapping values back in a stream, and what the workload can learn from how that is done. */
#include "tests/unit/unit.h"

#include <string.h>

#include "gofer/net/secret/scrubber.h"

#define VALUE "aab-made-up-value"

static struct swap_table table;
static struct text output;

static struct swap *swap_add(const char *hidden, const char *shown)
{
	struct swap *swap;
	assert_int_equal(swap_hold(&table, bytes_of_string(hidden), bytes_of_string(shown), &swap), 0);
	return swap;
}

static int set_up(UNUSED void **state)
{
	swap_table_init(&table);
	swap_add(VALUE, "<1>");
	return 0;
}

static int tear_down(UNUSED void **state)
{
	swap_table_cleanup(&table);
	text_cleanup(&output);
	return 0;
}

/* What comes out for this piece. */
static const char *pass(struct scrubber *scrubber, const char *piece, bool is_last)
{
	text_cleanup(&output);
	assert_int_equal(scrubber_pass(scrubber, bytes_of_string(piece), is_last, &output), 0);
	return text_string(&output);
}

/* The same, for the first piece of a stream that is then dropped. */
static const char *probe(const char *piece)
{
	OWNED(scrubber) scrubber = {.table = &table};
	return pass(&scrubber, piece, false);
}

static void assert_scrubs_however_cut(const char *text, const char *wanted, uint64_t suspicious_holds)
{
	const uint8_t *data = (const uint8_t *)text;
	const size_t length = strlen(text);
	for (size_t first = 0; first <= length; first++) {
		for (size_t second = first; second <= length; second++) {
			OWNED(scrubber) scrubber = {.table = &table};
			OWNED(text) out = {0};
			table.suspicious_holds = suspicious_holds;
			assert_int_equal(scrubber_pass(&scrubber, (struct bytes){data, first}, false, &out),
			                 0);
			assert_int_equal(scrubber_pass(&scrubber,
			                               (struct bytes){data + first, second - first}, false,
			                               &out),
			                 0);
			assert_int_equal(scrubber_pass(&scrubber,
			                               (struct bytes){data + second, length - second}, true,
			                               &out),
			                 0);
			assert_string_equal(text_string(&out), wanted);
		}
	}
}

static void every_cut_gives_the_same_text(UNUSED void **state)
{
	swap_add(VALUE "-longer", "<2>");
	swap_add("two words", "<3>");
	swap_add("%", "<4>");
	for (uint64_t suspicious_holds = 0; suspicious_holds < 2; suspicious_holds++)
		assert_scrubs_however_cut("a" VALUE VALUE "-longer " VALUE "-lon two words% aab-made",
		                          "a<1><2> <1>-lon <3><4> aab-made", suspicious_holds);
}

static void only_a_possible_start_is_held(UNUSED void **state)
{
	OWNED(scrubber) scrubber = {.table = &table};
	assert_string_equal(pass(&scrubber, "tick", false), "tick");
	assert_string_equal(pass(&scrubber, "x" VALUE, false), "x<1>");
	assert_string_equal(pass(&scrubber, "baa", false), "b");
	assert_string_equal(pass(&scrubber, "!", false), "aa!");
	assert_int_equal(table.suspicious_holds, 0);
}

static void an_echo_that_is_cut_in_two_delays_nothing_else(UNUSED void **state)
{
	OWNED(scrubber) scrubber = {.table = &table};
	assert_string_equal(pass(&scrubber, "aab-made", false), "");
	assert_string_equal(pass(&scrubber, "-up", false), "");
	assert_string_equal(pass(&scrubber, "-valuetick", false), "<1>tick");
	assert_string_equal(probe("tock"), "tock");
}

static void guesses_stop_telling_right_from_wrong(UNUSED void **state)
{
	assert_string_equal(probe("> aabX"), "> aabX");
	assert_string_equal(probe("> aab-"), "> ");

	assert_string_equal(probe("> aab-m"), "> ");
	assert_string_equal(probe("> aab-X"), "> ");
	assert_string_equal(probe("data: a whole line\n"), "data: a whole line\n");
}

static void a_guess_that_is_left_hanging_counts_too(UNUSED void **state)
{
	OWNED(scrubber) hanging = {.table = &table};
	assert_string_equal(pass(&hanging, "aab-", false), "");
	assert_string_equal(probe("> aab-X"), "> ");
	assert_string_equal(pass(&hanging, "X\n", false), "aab-X\n");
	assert_string_equal(probe("> aab-X"), "> ");
}

static void released_swaps_never_push_out_held_ones(UNUSED void **state)
{
	for (int i = 0; i <= SWAP_TABLE_MAX_RELEASED; i++) {
		OWNED(text) hidden = {0};
		text_printf(&hidden, "[%d]", i);
		swap_release(&table, swap_add(hidden.data, "<old>"));
	}
	assert_string_equal(probe("[0] [1] " VALUE "\n"), "[0] <old> <1>\n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
	        TEST(every_cut_gives_the_same_text),
	        TEST(only_a_possible_start_is_held),
	        TEST(an_echo_that_is_cut_in_two_delays_nothing_else),
	        TEST(guesses_stop_telling_right_from_wrong),
	        TEST(a_guess_that_is_left_hanging_counts_too),
	        TEST(released_swaps_never_push_out_held_ones),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
