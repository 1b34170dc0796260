#include "launcher/check/filter_reach.h"

#include <linux/seccomp.h>
#include <stdbool.h>

#define FILTER_CAN_DO_ALL (FILTER_CAN_ALLOW | FILTER_CAN_NOTIFY)

/* The accumulator on the way into an instruction. */
struct arrival {
	bool happens;
	bool is_known;
	uint32_t value;
};

/* Jumps go only forward, so one pass in order meets every way in before the instruction itself. */
struct flow {
	struct arrival arrivals[BPF_MAXINSNS];
	size_t length;
};

static void flow_to(struct flow *flow, size_t target, struct arrival arrival)
{
	if (target >= flow->length)
		return;
	struct arrival *earlier = &flow->arrivals[target];
	if (earlier->happens && (!earlier->is_known || earlier->value != arrival.value))
		arrival.is_known = false;
	*earlier = arrival;
}

static bool test_holds(struct sock_filter step, uint32_t value)
{
	switch (BPF_OP(step.code)) {
	case BPF_JEQ:
		return value == step.k;
	case BPF_JGT:
		return value > step.k;
	case BPF_JGE:
		return value >= step.k;
	default:
		return value & step.k;
	}
}

static void jump_follow(struct flow *flow, size_t position, struct sock_filter step)
{
	const struct arrival arrival = flow->arrivals[position];
	if (BPF_OP(step.code) == BPF_JA) {
		flow_to(flow, position + 1 + step.k, arrival);
		return;
	}
	const bool is_settled = arrival.is_known && BPF_SRC(step.code) == BPF_K;
	if (!is_settled || test_holds(step, arrival.value))
		flow_to(flow, position + 1 + step.jt, arrival);
	if (!is_settled || !test_holds(step, arrival.value))
		flow_to(flow, position + 1 + step.jf, arrival);
}

static unsigned verdict_reach(struct sock_filter step)
{
	if (BPF_RVAL(step.code) != BPF_K)
		return FILTER_CAN_DO_ALL;
	switch (step.k & SECCOMP_RET_ACTION_FULL) {
	case SECCOMP_RET_ALLOW:
	case SECCOMP_RET_LOG:
		return FILTER_CAN_ALLOW;
	case SECCOMP_RET_USER_NOTIF:
	case SECCOMP_RET_TRACE:
		return FILTER_CAN_NOTIFY;
	default:
		return 0;
	}
}

static struct arrival accumulator_after(struct sock_filter step, uint32_t architecture, uint32_t number)
{
	const bool loads_field = step.code == (BPF_LD | BPF_W | BPF_ABS);
	if (loads_field && step.k == offsetof(struct seccomp_data, nr))
		return (struct arrival){true, true, number};
	if (loads_field && step.k == offsetof(struct seccomp_data, arch))
		return (struct arrival){true, true, architecture};
	return (struct arrival){.happens = true};
}

unsigned filter_reach(struct filter_program program, uint32_t architecture, uint32_t number)
{
	if (program.length > BPF_MAXINSNS)
		return FILTER_CAN_DO_ALL;
	struct flow flow = {.arrivals = {{.happens = true}}, .length = program.length};
	unsigned reach = 0;
	for (size_t position = 0; position < program.length; position++) {
		const struct sock_filter step = program.instructions[position];
		if (!flow.arrivals[position].happens)
			continue;
		if (BPF_CLASS(step.code) == BPF_RET)
			reach |= verdict_reach(step);
		else if (BPF_CLASS(step.code) == BPF_JMP)
			jump_follow(&flow, position, step);
		else
			flow_to(&flow, position + 1, accumulator_after(step, architecture, number));
	}
	return reach;
}
