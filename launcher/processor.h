/* The host facts that depend on the kind of processor. */
#pragma once

#include "base/text.h"
#include "sentry/boot/host_facts.h"

/* Given `cpu_count`, fills in `cpuinfo`, `tsc_is_clock` and `hwcap`. */
MUST_CHECK int processor_probe(struct host_facts *facts, struct text *cpuinfo);
