/* The Sentry's decoders refuse what a broken Gofer might send. */
#include <sys/stat.h>

#include "gofer/rpc/reply.h"
#include "tests/unit/unit.h"

static uint8_t buffer[256];

static struct reader reader_of(const struct writer *writer)
{
	return reader_over((struct bytes){writer->data, writer->length});
}

static int attributes_pass(struct gofer_attributes sent, size_t bytes_lost, struct gofer_attributes *out)
{
	struct writer writer = writer_over(buffer, sizeof buffer);
	gofer_attributes_encode(&writer, &sent);
	writer.length -= bytes_lost;
	struct reader reader = reader_of(&writer);
	return gofer_attributes_decode(&reader, out);
}

static void attributes_are_checked(UNUSED void **state)
{
	const struct gofer_attributes good = {
	        .inode = 7, .mode = S_IFREG | 0644, .birth_time = {-1, 999999999}};
	struct gofer_attributes got;
	assert_int_equal(attributes_pass(good, 0, &got), 0);
	assert_int_equal(got.inode, 7);
	assert_int_equal(got.birth_time.seconds, -1);
	assert_int_equal(attributes_pass(good, 1, &got), -EBADMSG);

	const struct gofer_attributes bad[] = {
	        {.mode = 0644},
	        {.mode = S_IFREG | 1U << 20},
	        {.mode = S_IFREG, .size_bytes = 1ULL << 63},
	        {.mode = S_IFREG, .modify_time = {0, 1000000000}},
	};
	for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++)
		assert_int_equal(attributes_pass(bad[i], 0, &got), -EBADMSG);
}

static int status_pass(int32_t sent)
{
	struct writer writer = writer_over(buffer, sizeof buffer);
	writer_u32(&writer, sent);
	struct reader reader = reader_of(&writer);
	int32_t status;
	TRY(gofer_status_decode(&reader, &status));
	return status;
}

static void a_status_is_zero_or_an_errno(UNUSED void **state)
{
	const int32_t restart = -512;
	assert_int_equal(status_pass(0), 0);
	assert_int_equal(status_pass(-ENOENT), -ENOENT);
	assert_int_equal(status_pass(1), -EBADMSG);
	assert_int_equal(status_pass(restart), -EBADMSG);
}

static int greeting_pass(uint32_t version, uint32_t handle_count, uint32_t root_count)
{
	struct gofer_greeting greeting = {
	        .version = version, .handle_count = handle_count, .root_count = root_count};
	struct writer writer = writer_over(buffer, sizeof buffer);
	gofer_greeting_encode(&writer, &greeting);
	struct reader reader = reader_of(&writer);
	return gofer_greeting_decode(&reader, &greeting);
}

static void a_greeting_is_checked(UNUSED void **state)
{
	assert_int_equal(greeting_pass(GOFER_PROTOCOL_VERSION, 100, 2), 0);
	assert_int_equal(greeting_pass(GOFER_PROTOCOL_VERSION + 1, 100, 2), -EPROTONOSUPPORT);
	assert_int_equal(greeting_pass(GOFER_PROTOCOL_VERSION, GOFER_MAX_HANDLES + 1, 2), -EBADMSG);
	assert_int_equal(greeting_pass(GOFER_PROTOCOL_VERSION, 1, 2), -EBADMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(attributes_are_checked),
	        cmocka_unit_test(a_status_is_zero_or_an_errno),
	        cmocka_unit_test(a_greeting_is_checked),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
