/* Scheduling policies, priorities and I/O priorities. */
#pragma once

#include <stdint.h>

#define LX_SCHED_NORMAL 0U
#define LX_SCHED_FIFO 1U
#define LX_SCHED_RR 2U
#define LX_SCHED_BATCH 3U
#define LX_SCHED_IDLE 5U
#define LX_SCHED_DEADLINE 6U
#define LX_SCHED_RESET_ON_FORK 0x40000000U

#define LX_REALTIME_PRIORITY_MAX 99U
#define LX_NICE_MIN (-20)
#define LX_NICE_MAX 19

#define LX_SCHED_FLAG_RESET_ON_FORK 0x01U
#define LX_SCHED_FLAG_KEEP_POLICY 0x08U
#define LX_SCHED_FLAG_KEEP_PARAMS 0x10U
#define LX_SCHED_FLAG_UTIL_CLAMP 0x60U
#define LX_SCHED_FLAG_ALL 0x7fU
#define LX_SCHED_ATTR_MIN_BYTES 48U

struct lx_sched_attr {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns;
	uint64_t deadline_ns;
	uint64_t period_ns;
	uint32_t utilisation_min;
	uint32_t utilisation_max;
};

/* Whom getpriority and setpriority mean. ioprio_get and ioprio_set count from 1 instead. */
#define LX_PRIO_PROCESS 0
#define LX_PRIO_PGRP 1
#define LX_PRIO_USER 2

#define LX_IOPRIO_CLASS_SHIFT 13
#define LX_IOPRIO_CLASS_MASK 7
#define LX_IOPRIO_LEVEL_MASK 7
#define LX_IOPRIO_CLASS_NONE 0
#define LX_IOPRIO_CLASS_RT 1
#define LX_IOPRIO_CLASS_BE 2
#define LX_IOPRIO_CLASS_IDLE 3

#define LX_MEMBARRIER_QUERY 0
#define LX_MEMBARRIER_GLOBAL 0x01
#define LX_MEMBARRIER_GLOBAL_EXPEDITED 0x02
#define LX_MEMBARRIER_REGISTER_GLOBAL_EXPEDITED 0x04
#define LX_MEMBARRIER_PRIVATE_EXPEDITED 0x08
#define LX_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED 0x10
#define LX_MEMBARRIER_PRIVATE_EXPEDITED_SYNC_CORE 0x20
#define LX_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE 0x40
#define LX_MEMBARRIER_GET_REGISTRATIONS 0x200
