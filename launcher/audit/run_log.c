#include "launcher/audit/run_log.h"

static struct audit_log launcher_log;

struct audit_log *run_log(void)
{
	return &launcher_log;
}

void run_log_exit(int status)
{
	struct audit_record record = audit_record_begin(&launcher_log, "exit");
	audit_record_number(&record, "status", status);
	IGNORE(audit_record_finish(&record));
}
