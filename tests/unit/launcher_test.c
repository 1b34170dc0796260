/* The parts of the launcher that need no sandbox. */
#include "tests/unit/unit.h"

#include <string.h>

#include "base/containers.h"
#include "base/memory.h"
#include "launcher/paths.h"
#include "launcher/run/layout.h"
#include "launcher/run/request.h"
#include "launcher/stdio/relay_server.h"

static void paths_are_normalised(UNUSED void **state)
{
	static const char *const cases[][3] = {
	        {"/base", "a", "/base/a"},   {"/base", "/a//b/./", "/a/b"}, {"/base", ".", "/base"},
	        {"/base", "../../..", "/"},  {"/a/b", "../c", "/a/c"},      {"/", "...", "/..."},
	        {"/", "..a/b../..", "/..a"},
	};
	OWNED(string_pool) pool = {0};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(path_normalise(&pool, cases[i][0], cases[i][1]), cases[i][2]);
}

static void containment_goes_by_whole_names(UNUSED void **state)
{
	assert_true(path_is_within("/a/b", "/a"));
	assert_true(path_is_within("/a", "/a"));
	assert_true(path_is_within("/a", "/"));
	assert_false(path_is_within("/ab", "/a"));
	assert_false(path_is_within("/", "/a"));
}

static void pool_remembers_a_failure(UNUSED void **state)
{
	OWNED(string_pool) pool = {0};
	const uint64_t limit = memory_limit_bytes();
	memory_set_limit(0);
	assert_string_equal(string_pool_printf(&pool, "%d", 1), "");
	memory_set_limit(limit);
	assert_string_equal(string_pool_printf(&pool, "%d", 2), "2");
	assert_true(pool.failed);
}

static void home_never_hides_the_system(UNUSED void **state)
{
	static const char *const unfit[] = {NULL,   "",          "relative", "/",
	                                    "/bin", "/usr/sbin", "/etc/",    "/dev/null"};
	OWNED(string_pool) pool = {0};
	const struct account user = {.user_id = 7};
	for (size_t i = 0; i < ARRAY_SIZE(unfit); i++)
		assert_string_equal(layout_choose_home(&pool, unfit[i], user), "/home/7");
	assert_string_equal(layout_choose_home(&pool, "/usr/home/a/", user), "/usr/home/a");
}

static void options_end_at_the_command(UNUSED void **state)
{
	OWNED(request) request = {.front_end = FRONT_END_RUN};
	char *words[] = {"--env=A=1", "--pids", "7", "--strace", "ls", "--rw", "b", NULL};
	assert_int_equal(request_read(&request, words), 0);
	assert_string_equal(draft_variable(&request.draft, "A"), "1");
	assert_int_equal(request.description.limits.pids, 7);
	assert_true(request.description.trace_syscalls);
	assert_int_equal(request.description.process.arguments.count, 3);
	assert_string_equal(request.description.process.arguments.strings[1], "--rw");
}

static void relay_refuses_streams_that_it_was_not_given(UNUSED void **state)
{
	OWNED(streams) streams = streams_empty();
	static struct relay_reply reply;
	for (enum relay_call call = 0; call < RELAY_CALL_COUNT; call++) {
		uint8_t buffer[RELAY_MAX_REQUEST_BYTES];
		struct writer writer = writer_over(buffer, sizeof buffer);
		relay_request_encode(&(struct relay_request){call, .notify = true}, &writer);

		assert_int_equal(relay_serve(&streams, (struct bytes){buffer, writer.length}, &reply), 0);
		assert_int_equal(reply.result, call <= RELAY_COUNT_INPUT ? -EBADF : -ENOTTY);
		assert_int_equal(reply.length, RELAY_REPLY_HEADER_BYTES);
		assert_int_equal(relay_serve(&streams, (struct bytes){buffer, writer.length - 1}, &reply),
		                 -EBADMSG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(paths_are_normalised),
	        cmocka_unit_test(containment_goes_by_whole_names),
	        cmocka_unit_test(pool_remembers_a_failure),
	        cmocka_unit_test(home_never_hides_the_system),
	        cmocka_unit_test(options_end_at_the_command),
	        cmocka_unit_test(relay_refuses_streams_that_it_was_not_given),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
