/* What the Sentry says for the audit log. It is written under the kernel's name, and as text alone. */
#include <string.h>

#include "base/math.h"
#include "gofer/fs/handlers.h"

#define MAX_REASON_BYTES 255

static int exec_record(struct audit_log *log, const struct gofer_request *request)
{
	struct audit_record record = audit_record_begin(log, "exec");
	audit_record_number(&record, "pid", request->offset);
	audit_record_text(&record, "path", request->text);
	audit_record_list(&record, "arguments", request->data);
	if (request->flags & GOFER_REPORT_CONTINUES)
		audit_record_flag(&record, "continues", true);
	return audit_record_finish(&record);
}

static void denial_record(struct audit_log *log, const struct gofer_request *request)
{
	char reason[MAX_REASON_BYTES + 1] = "";
	memcpy(reason, request->data.data, MIN(request->data.length, MAX_REASON_BYTES));
	audit_denial(log, request->name, request->text, reason);
}

static int unsupported_record(struct audit_log *log, const struct gofer_request *request)
{
	struct audit_record record = audit_record_begin(log, "unsupported");
	audit_record_text(&record, "what", request->text);
	return audit_record_finish(&record);
}

int serve_report(struct call *call)
{
	struct audit_log *log = &call->server->kernel_log;
	const struct gofer_request *request = call->request;
	if (request->flags & GOFER_REPORT_EXEC)
		return exec_record(log, request);
	if (request->flags & GOFER_REPORT_UNSUPPORTED)
		return unsupported_record(log, request);
	if (request->flags & GOFER_REPORT_DENIAL)
		denial_record(log, request);
	else
		audit_limit(log, request->name, request->text);
	return 0;
}
