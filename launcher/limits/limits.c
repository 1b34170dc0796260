#include "launcher/limits/limits.h"

#include <sched.h>
#include <signal.h>
#include <sys/sysinfo.h>
#include <sys/timerfd.h>
#include <time.h>

#include "base/host.h"
#include "base/math.h"
#include "base/timer.h"
#include "launcher/limits/host_cgroup.h"
#include "launcher/refuse.h"

#define DEFAULT_MEMORY_DIVISOR 2
/* What the caller's cgroup allows is also for sentry's other processes, and for the time between polls. */
#define CGROUP_RESERVE_DIVISOR 8
#define CONTINUE_INTERVAL_NS (100 * NS_PER_MS)

static uint64_t default_memory_bytes(void)
{
	struct sysinfo host = {0};
	sysinfo(&host);
	const uint64_t cgroup_bytes = host_cgroup_memory_limit_bytes();
	return MIN((uint64_t)host.totalram * host.mem_unit / DEFAULT_MEMORY_DIVISOR,
	           cgroup_bytes - cgroup_bytes / CGROUP_RESERVE_DIVISOR);
}

void limits_complete(struct limits *limits)
{
	if (!limits->memory_bytes)
		limits->memory_bytes = default_memory_bytes();
	if (!limits->pids)
		limits->pids = LIMITS_DEFAULT_PIDS;
}

int limits_confine_cores(const struct limits *limits)
{
	if (!limits->milli_cpus)
		return 0;
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
		return REFUSE("--cpus: cannot read the usable processors: %s", error_text(-errno));

	/* From where the host has put us, so that sandboxes spread. */
	const int first = MAX(sched_getcpu(), 0);
	cpu_set_t chosen;
	CPU_ZERO(&chosen);
	for (int i = 0; i < CPU_SETSIZE && CPU_COUNT(&chosen) * 1U * MILLI_CPUS_PER_CPU < limits->milli_cpus;
	     i++)
		if (CPU_ISSET((first + i) % CPU_SETSIZE, &allowed))
			CPU_SET((first + i) % CPU_SETSIZE, &chosen);
	if (sched_setaffinity(0, sizeof chosen, &chosen) < 0)
		return REFUSE("--cpus: cannot choose the processors: %s", error_text(-errno));
	return 0;
}

int limits_deadline_start(const struct limits *limits)
{
	const struct itimerspec times = {
	        .it_value = {(time_t)(limits->timeout_ns / NS_PER_SECOND),
	                     (long)(limits->timeout_ns % NS_PER_SECOND)},
	        .it_interval = {0, CONTINUE_INTERVAL_NS},
	};
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
	timer_t continuer;
	OWNED(host_fd) deadline = {timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
	if (deadline.number < 0 || timerfd_settime(deadline.number, 0, &times, NULL) < 0 ||
	    timer_create(CLOCK_MONOTONIC, &event, &continuer) < 0 ||
	    timer_settime(continuer, 0, &times, NULL) < 0)
		return REFUSE("--timeout: cannot start a timer: %s", error_text(-errno));
	return host_fd_take(&deadline);
}
