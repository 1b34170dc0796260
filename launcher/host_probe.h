/* Finds out the host facts of a description. */
#pragma once

#include "base/text.h"
#include "sentry/boot/host_facts.h"

/* Raises those soft limits that are the workload's affair, such as on file size, which also caps a memfd. */
MUST_CHECK int host_limits_raise(void);

/*
 * Also raises this process's soft limits on descriptors and file size, for the Sentry and the Gofer to
 * inherit. The facts point into `cpuinfo`.
 */
MUST_CHECK int host_probe(struct host_facts *facts, struct text *cpuinfo);
