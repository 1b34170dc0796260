/*
 * Scheduling settings, under Linux's rules of who may change what. Requests are distrusted. The settings are
 * kept, inherited and reported, but a sandbox has no say in how the host schedules it.
 */
#pragma once

#include "abi/sched.h"
#include "sentry/attributes/attributes.h"

struct cpu_mask cpu_mask_all(void);
struct scheduling scheduling_for_child(const struct scheduling *parent);

bool policy_is_valid(uint32_t policy);
bool policy_is_realtime(uint32_t policy);
/* From 1 for the nicest to 40, as getpriority and RLIMIT_NICE count. */
int32_t nice_to_rank(int32_t nice);

/* The target's settings as a request that would change nothing. */
struct lx_sched_attr scheduling_get(const struct task *target);
MUST_CHECK int scheduling_set(const struct task *task, struct task *target,
                              const struct lx_sched_attr *request);
MUST_CHECK int scheduling_set_nice(const struct task *task, struct task *target, int32_t nice);
MUST_CHECK int scheduling_set_affinity(const struct task *task, struct task *target, struct cpu_mask wanted);
MUST_CHECK int scheduling_set_io_priority(const struct task *task, struct task *target, int32_t io_priority);

/* A processor of the task's affinity, the same one while that stays the same. */
uint32_t task_cpu(const struct task *task);
