/* A checker and an interpreter for the classic BPF of seccomp filters. Programs are distrusted. */
#pragma once

#include <stddef.h>

#include "abi/seccomp.h"
#include "base/error.h"

/* -EINVAL unless every path through the program stays inside it, its data and its memory, and returns. */
MUST_CHECK int bpf_check(const struct lx_bpf_instruction *program, size_t length);
/* The program has passed bpf_check. */
uint32_t bpf_run(const struct lx_bpf_instruction *program, const struct lx_seccomp_data *data);
