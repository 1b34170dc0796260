#include "sentry/fs/gofer/report.h"

#include <string.h>

#include "base/math.h"
#include "sentry/fs/gofer/client.h"

#define REMEMBERED_BYTES 512

static struct gofer_client *recorder;

void reports_send_to(struct gofer_client *client)
{
	if (recorder)
		return;
	client->references++;
	recorder = client;
}

bool reports_are_wanted(void)
{
	return recorder != NULL;
}

/* A path of any length can be reached, so one that is too long is cut and not refused. */
static int report_send(struct gofer_request request, const char *subject)
{
	static char text[GOFER_MAX_TEXT_BYTES + 1];
	*(char *)mempcpy(text, subject, strnlen(subject, GOFER_MAX_TEXT_BYTES)) = '\0';
	request.kind = GOFER_REPORT;
	request.text = *text ? text : "?";
	return gofer_call(recorder, &request, NULL);
}

int report_exec(int32_t process, const char *path, struct bytes arguments)
{
	if (!recorder)
		return 0;
	struct gofer_request request = {
	        .flags = GOFER_REPORT_EXEC, .name = "exec", .offset = (uint32_t)process};
	do {
		request.data = (struct bytes){arguments.data, MIN(arguments.length, GOFER_MAX_REPORT_BYTES)};
		arguments = (struct bytes){arguments.data + request.data.length,
		                           arguments.length - request.data.length};
		if (arguments.length)
			request.flags |= GOFER_REPORT_CONTINUES;
		TRY(report_send(request, path));
		request.flags = GOFER_REPORT_EXEC;
	} while (arguments.length);
	return 0;
}

static bool report_is_repeat(const char *name, const char *subject)
{
	static char last[REMEMBERED_BYTES];
	const size_t name_bytes = strlen(name) + 1;
	if (name_bytes + strlen(subject) >= sizeof last)
		return false;
	if (strcmp(last, name) == 0 && strcmp(last + name_bytes, subject) == 0)
		return true;
	stpcpy(stpcpy(last, name) + 1, subject);
	return false;
}

void report_denial(const char *action, const char *subject, const char *reason)
{
	const struct gofer_request request = {
	        .flags = GOFER_REPORT_DENIAL, .name = action, .data = bytes_of_string(reason)};
	if (recorder && !report_is_repeat(action, subject))
		IGNORE(report_send(request, subject));
}

void report_limit(const char *limit, const char *detail)
{
	if (recorder && !report_is_repeat(limit, detail))
		IGNORE(report_send((struct gofer_request){.flags = GOFER_REPORT_LIMIT, .name = limit},
		                   detail));
}

void report_unsupported(const char *what)
{
	if (recorder)
		IGNORE(report_send(
		        (struct gofer_request){.flags = GOFER_REPORT_UNSUPPORTED, .name = "unsupported"},
		        what));
}
