/*
 * What a compiled seccomp filter can do with one syscall, over all arguments. Pure; the program is
 * distrusted.
 */
#pragma once

#include "base/filter.h"

#define FILTER_CAN_ALLOW 1U
#define FILTER_CAN_NOTIFY 2U

/*
 * Returns FILTER_CAN_* bits. It follows both ways out of every test that the number and the architecture do
 * not settle.
 */
unsigned filter_reach(struct filter_program program, uint32_t architecture, uint32_t number);
