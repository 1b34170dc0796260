/* sentry-systemd, as runsc-compat/cgroup/systemd.h describes it. Its arguments are the runtime's. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/error.h"
#include "base/owned.h"

#define SERVICE "org.freedesktop.systemd1"
#define OBJECT "/org/freedesktop/systemd1"
#define INTERFACE SERVICE ".Manager"
#define PRIVATE_ADDRESS "unix:path=/run/systemd/private"
#define MASK_MAX_BITS 8192
#define NAME_MAX_BYTES 64

enum word {
	WORD_MANAGER = 1,
	WORD_VERB,
	WORD_UNIT,
	WORD_PID,
	WORD_SLICE,
	WORD_COUNT,
};

struct session {
	sd_bus *bus;
	sd_bus_message *request;
	sd_bus_message *reply;
	sd_bus_error error;
	const char *job;
	bool job_has_ended;
};

static void session_cleanup(struct session *session)
{
	sd_bus_message_unref(session->request);
	sd_bus_message_unref(session->reply);
	sd_bus_error_free(&session->error);
	sd_bus_flush_close_unref(session->bus);
}

/* Root can reach systemd on a host that has no message bus. */
static int session_connect(struct session *session, bool is_users)
{
	const int error = is_users ? sd_bus_open_user(&session->bus) : sd_bus_open_system(&session->bus);
	if (error >= 0 || is_users)
		return error;
	TRY(sd_bus_new(&session->bus));
	TRY(sd_bus_set_address(session->bus, PRIVATE_ADDRESS));
	return sd_bus_start(session->bus);
}

/* From a list such as "0-3,7". */
static int mask_append(sd_bus_message *request, const char *list)
{
	uint8_t mask[MASK_MAX_BITS / CHAR_BIT] = {0};
	for (char *end; *list; list = end + strspn(end, ", ")) {
		const unsigned long first = strtoul(list, &end, 10);
		const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
		if (end == list || first > last || last >= MASK_MAX_BITS)
			return -EINVAL;
		for (unsigned long bit = first; bit <= last; bit++)
			mask[bit / CHAR_BIT] |= 1U << bit % CHAR_BIT;
	}
	TRY(sd_bus_message_open_container(request, SD_BUS_TYPE_VARIANT, "ay"));
	TRY(sd_bus_message_append_array(request, SD_BUS_TYPE_BYTE, mask, sizeof mask));
	return sd_bus_message_close_container(request);
}

static int property_append(sd_bus_message *request, const char *property)
{
	const char *equals = strchr(property, '=');
	if (!equals)
		return -EINVAL;
	char name[NAME_MAX_BYTES];
	snprintf(name, sizeof name, "%.*s", (int)(equals - property), property);
	if (strncmp(name, "Allowed", strlen("Allowed")) != 0)
		return sd_bus_message_append(request, "(sv)", name, "t",
		                             (uint64_t)strtoull(equals + 1, NULL, 10));

	TRY(sd_bus_message_open_container(request, SD_BUS_TYPE_STRUCT, "sv"));
	TRY(sd_bus_message_append(request, "s", name));
	TRY(mask_append(request, equals + 1));
	return sd_bus_message_close_container(request);
}

static int properties_finish(sd_bus_message *request, char **properties)
{
	for (; *properties; properties++)
		TRY(property_append(request, *properties));
	return sd_bus_message_close_container(request);
}

static int job_removed(sd_bus_message *signal, void *context, UNUSED sd_bus_error *error)
{
	struct session *session = context;
	uint32_t id;
	const char *job;
	const char *unit;
	const char *result;
	TRY(sd_bus_message_read(signal, "uoss", &id, &job, &unit, &result));
	if (!session->job || strcmp(job, session->job) != 0)
		return 0;
	session->job_has_ended = true;
	if (strcmp(result, "done") != 0)
		sd_bus_error_setf(&session->error, SD_BUS_ERROR_FAILED, "the job ended as \"%s\"", result);
	return 0;
}

static int job_run(struct session *session)
{
	TRY(sd_bus_match_signal(session->bus, NULL, NULL, OBJECT, INTERFACE, "JobRemoved", job_removed,
	                        session));
	TRY(sd_bus_call(session->bus, session->request, 0, &session->error, &session->reply));
	TRY(sd_bus_message_read(session->reply, "o", &session->job));
	while (!session->job_has_ended)
		if (TRY(sd_bus_process(session->bus, NULL)) == 0)
			TRY(sd_bus_wait(session->bus, UINT64_MAX));
	return sd_bus_error_is_set(&session->error) ? -EIO : 0;
}

static int request_begin(struct session *session, const char *method, const char *unit)
{
	TRY(sd_bus_message_new_method_call(session->bus, &session->request, SERVICE, OBJECT, INTERFACE,
	                                   method));
	return sd_bus_message_append(session->request, "s", unit);
}

static int unit_start(struct session *session, char **words)
{
	static const char *const switches[] = {"Delegate", "MemoryAccounting", "CPUAccounting",
	                                       "TasksAccounting"};
	TRY(request_begin(session, "StartTransientUnit", words[WORD_UNIT]));
	sd_bus_message *request = session->request;
	TRY(sd_bus_message_append(request, "s", "fail"));
	TRY(sd_bus_message_open_container(request, SD_BUS_TYPE_ARRAY, "(sv)"));
	TRY(sd_bus_message_append(request, "(sv)", "Description", "s", "sentry container"));
	TRY(sd_bus_message_append(request, "(sv)", "Slice", "s", words[WORD_SLICE]));
	TRY(sd_bus_message_append(request, "(sv)", "PIDs", "au", 1,
	                          (uint32_t)strtoul(words[WORD_PID], NULL, 10)));
	TRY(sd_bus_message_append(request, "(sv)", "DefaultDependencies", "b", false));
	TRY(sd_bus_message_append(request, "(sv)", "CollectMode", "s", "inactive-or-failed"));
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		TRY(sd_bus_message_append(request, "(sv)", switches[i], "b", true));
	TRY(properties_finish(request, &words[WORD_COUNT]));
	TRY(sd_bus_message_append(request, "a(sa(sv))", 0));
	return job_run(session);
}

static int unit_set(struct session *session, char **words)
{
	TRY(request_begin(session, "SetUnitProperties", words[WORD_UNIT]));
	TRY(sd_bus_message_append(session->request, "b", true));
	TRY(sd_bus_message_open_container(session->request, SD_BUS_TYPE_ARRAY, "(sv)"));
	TRY(properties_finish(session->request, &words[WORD_UNIT + 1]));
	return sd_bus_call(session->bus, session->request, 0, &session->error, NULL);
}

static int unit_stop(struct session *session, char **words)
{
	TRY(request_begin(session, "StopUnit", words[WORD_UNIT]));
	TRY(sd_bus_message_append(session->request, "s", "replace"));
	const int error = job_run(session);
	return sd_bus_error_has_name(&session->error, SERVICE ".NoSuchUnit") ? 0 : error;
}

static int verb_run(struct session *session, int count, char **words)
{
	const bool stops = strcmp(words[WORD_VERB], "stop") == 0;
	const int error = session_connect(session, strcmp(words[WORD_MANAGER], "user") == 0);
	if (error == -ENOENT && stops)
		return 0;
	if (error < 0)
		return sd_bus_error_setf(&session->error, SD_BUS_ERROR_FAILED, "cannot reach systemd: %s",
		                         error_text(error));
	if (strcmp(words[WORD_VERB], "start") == 0 && count >= WORD_COUNT)
		return unit_start(session, words);
	if (strcmp(words[WORD_VERB], "set") == 0)
		return unit_set(session, words);
	return stops ? unit_stop(session, words) : -EINVAL;
}

int main(int count, char **words)
{
	if (count <= WORD_UNIT) {
		puts("this program is for sentry-runsc to start");
		return EXIT_FAILURE;
	}
	OWNED(session) session = {0};
	const int error = verb_run(&session, count, words);
	if (error < 0)
		printf("cannot %s %s: %s\n", words[WORD_VERB], words[WORD_UNIT],
		       session.error.message ? session.error.message : error_text(error));
	return error < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
