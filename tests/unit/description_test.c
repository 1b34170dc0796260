/* The wire forms between the launcher and the Sentry. */
#include "tests/unit/unit.h"

#include <string.h>

#include "base/containers.h"
#include "base/memory.h"
#include "sentry/boot/command_search.h"
#include "sentry/boot/control.h"
#include "sentry/boot/description.h"
#include "sentry/fs/host/relay_protocol.h"

#define WIRE_BYTES 2048

static struct mount_description mounts[] = {
        {MOUNT_TMPFS, "/", .mode = 0755, .user_id = 3, .group_id = 4},
        {MOUNT_SHARED, "/data", "/host/only", .read_only = true},
        {MOUNT_SYMLINK, "/bin", .link_target = "usr/bin"},
};
static const char *arguments[] = {"sh", "", NULL};
static const char *environment[] = {"PATHS=/wrong", "PATH=/a::b", NULL};

static const struct description example = {
        .platform = PLATFORM_PTRACE,
        .verbose = true,
        .container = {.hostname = "box",
                      .mounts = mounts,
                      .mount_count = ARRAY_SIZE(mounts),
                      .devices = &(struct device_description){"/dev/nothing", .major = 1, .minor = 3},
                      .device_count = 1,
                      .masked_paths = {arguments, 1}},
        .process = {.arguments = {arguments, 2},
                    .environment = {environment, 2},
                    .working_folder = "/data",
                    .user_id = 1000,
                    .groups = (uint32_t[]){4, 5},
                    .group_count = 2,
                    .streams = {{STREAM_FILE, .readable = true},
                                {STREAM_PIPE, .writable = true, .same_as = 1},
                                {STREAM_PIPE, .writable = true, .same_as = 1}}},
        .host = {.cpu_count = 2,
                 .cpuinfo = "processor",
                 .resource_limits[15] = {1, UINT64_MAX},
                 .umask = 022},
};

static struct bytes encode(const struct description *description, uint8_t buffer[WIRE_BYTES])
{
	struct writer writer = writer_over(buffer, WIRE_BYTES);
	description_encode(description, &writer);
	struct bytes wire;
	assert_int_equal(writer_finish(&writer, &wire), 0);
	return wire;
}

static void description_survives_the_wire_without_host_paths(UNUSED void **state)
{
	uint8_t buffer[WIRE_BYTES];
	const struct bytes wire = encode(&example, buffer);
	assert_null(memmem(wire.data, wire.length, "/host/only", strlen("/host/only")));

	OWNED(description) decoded = {0};
	assert_int_equal(description_decode(wire, &decoded), 0);
	assert_string_equal(decoded.container.mounts[2].link_target, "usr/bin");
	assert_null(decoded.process.arguments.strings[2]);
	assert_true(decoded.host.resource_limits[15].hard == UINT64_MAX);

	uint8_t again[WIRE_BYTES];
	assert_int_equal(encode(&decoded, again).length, wire.length);
	assert_memory_equal(again, buffer, wire.length);
}

static void description_of_any_other_length_is_refused(UNUSED void **state)
{
	uint8_t buffer[WIRE_BYTES] = {0};
	const struct bytes wire = encode(&example, buffer);
	const uint64_t used_before = memory_used_bytes();
	for (size_t length = 0; length <= wire.length + 1; length++) {
		OWNED(description) decoded = {0};
		assert_int_equal(description_decode((struct bytes){buffer, length}, &decoded),
		                 length == wire.length ? 0 : -EBADMSG);
	}
	assert_int_equal(memory_used_bytes(), used_before);
}

static void damaged_description_is_refused_or_consistent(UNUSED void **state)
{
	uint8_t buffer[WIRE_BYTES];
	const struct bytes wire = encode(&example, buffer);
	for (size_t bit = 0; bit < 8 * wire.length; bit++) {
		buffer[bit / 8] ^= 1 << bit % 8;
		OWNED(description) decoded = {0};
		if (description_decode(wire, &decoded) == 0) {
			assert_in_range(decoded.host.cpu_count, 1, HOST_MAX_CPUS);
			assert_in_range(decoded.container.mounts[0].kind, 0, MOUNT_KIND_COUNT - 1);
			assert_in_range(decoded.process.streams[1].same_as, 0, 1);
		}
		buffer[bit / 8] ^= 1 << bit % 8;
	}
}

static int control_decode(uint32_t kind, int32_t error, size_t length)
{
	const uint32_t wire[4] = {kind, 0, error};
	struct control_message message;
	return control_message_decode((struct bytes){(const uint8_t *)wire, length}, &message);
}

static void control_messages_are_checked(UNUSED void **state)
{
	assert_int_equal(control_decode(CONTROL_COMMAND_FAILED, -EACCES, 12), 0);
	assert_int_equal(control_decode(CONTROL_KIND_COUNT, 0, 12), -EBADMSG);
	assert_int_equal(control_decode(CONTROL_COMMAND_FAILED, 1, 12), -EBADMSG);
	assert_int_equal(control_decode(CONTROL_COMMAND_FAILED, INT32_MIN, 12), -EBADMSG);
	assert_int_equal(control_decode(CONTROL_COMMAND_FAILED, 0, 11), -EBADMSG);
	assert_int_equal(control_decode(CONTROL_COMMAND_FAILED, 0, 13), -EBADMSG);
}

static int relay_round_trip(struct relay_request request, struct relay_request *out)
{
	uint8_t buffer[RELAY_MAX_REQUEST_BYTES];
	struct writer writer = writer_over(buffer, sizeof buffer);
	relay_request_encode(&request, &writer);
	struct bytes wire;
	assert_int_equal(writer_finish(&writer, &wire), 0);
	return relay_request_decode(wire, out);
}

static void relay_requests_reach_only_the_listed_ioctls(UNUSED void **state)
{
	struct relay_request decoded = {0};
	const struct relay_request valid = {RELAY_SET_SETTINGS, 2, .argument = LX_TCSETSF2 - LX_TCSETS2,
	                                    .settings = {.local_flags = LX_ECHO, .characters[LX_VMIN] = 1}};
	assert_int_equal(relay_round_trip(valid, &decoded), 0);
	assert_memory_equal(&decoded.settings, &valid.settings, sizeof valid.settings);

	const struct relay_request invalid[] = {
	        {.call = RELAY_CALL_COUNT},
	        {RELAY_POLL, .stream = PROCESS_MAX_STREAMS},
	        {RELAY_READ, .argument = RELAY_MAX_DATA_BYTES + 1},
	        {RELAY_SET_SETTINGS, .argument = valid.argument + 1},
	        {RELAY_SET_SETTINGS, .argument = LX_TIOCSTI - LX_TCSETS2},
	        {RELAY_FLOW, .argument = LX_TCION + 1},
	};
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		assert_int_equal(relay_round_trip(invalid[i], &decoded), -EBADMSG);
}

static void assert_candidates(const char *command, const char *const *expected)
{
	struct command_search search;
	command_search_start(&search, command, example.process.environment);
	for (; *expected; expected++) {
		assert_true(command_search_next(&search));
		assert_string_equal(search.path, *expected);
	}
	assert_false(command_search_next(&search));
}

static void commands_are_searched_for_as_by_a_shell(UNUSED void **state)
{
	assert_candidates("ls", (const char *[]){"/a/ls", "ls", "b/ls", NULL});
	assert_candidates("./ls", (const char *[]){"./ls", NULL});
	assert_candidates("", (const char *[]){NULL});

	char too_long[PATH_MAX + 1] = {0};
	memset(too_long, 'x', PATH_MAX);
	assert_candidates(too_long, (const char *[]){NULL});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(description_survives_the_wire_without_host_paths),
	        cmocka_unit_test(description_of_any_other_length_is_refused),
	        cmocka_unit_test(damaged_description_is_refused_or_consistent),
	        cmocka_unit_test(control_messages_are_checked),
	        cmocka_unit_test(relay_requests_reach_only_the_listed_ioctls),
	        cmocka_unit_test(commands_are_searched_for_as_by_a_shell),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
