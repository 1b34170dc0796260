#include "launcher/audit/run_log.h"

#include <sys/resource.h>

#include "base/host.h"
#include "base/log.h"
#include "base/math.h"
#include "base/timer.h"

/* The unit of getrusage's counts of blocks. */
#define SECTOR_BYTES 512

static struct audit_log launcher_log;
static int64_t start_ns;

struct audit_log *run_log(void)
{
	return &launcher_log;
}

void run_log_begin(int fd)
{
	launcher_log = (struct audit_log){.fd = fd, .source = AUDIT_LAUNCHER};
	while (!audit_is_on(&launcher_log))
		host_random(&launcher_log.run, sizeof launcher_log.run);
	start_ns = monotonic_now_ns();
}

static uint64_t milliseconds_of(struct timeval time)
{
	return (time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US) / NS_PER_MS;
}

void run_log_exit(int status)
{
	if (!audit_is_on(&launcher_log))
		return;
	struct rusage usage = {0};
	getrusage(RUSAGE_CHILDREN, &usage);
	struct audit_record record = audit_record_begin(&launcher_log, "exit");
	audit_record_number(&record, "status", status);
	audit_record_number(&record, "elapsed_ms", (monotonic_now_ns() - start_ns) / NS_PER_MS);
	audit_record_number(&record, "user_ms", milliseconds_of(usage.ru_utime));
	audit_record_number(&record, "system_ms", milliseconds_of(usage.ru_stime));
	audit_record_number(&record, "peak_process_bytes", usage.ru_maxrss * KIB);
	audit_record_number(&record, "written_bytes", usage.ru_oublock * SECTOR_BYTES);
	const int error = audit_record_finish(&record);
	launcher_log.run = 0;
	if (error < 0)
		log_line("the audit log is incomplete, and what it could not take was refused: %s",
		         error_text(error));
}
