/* seccomp, and the classic BPF that its filters are written in. */
#pragma once

#include "abi/types.h"

#define LX_SECCOMP_MODE_STRICT 1
#define LX_SECCOMP_MODE_FILTER 2

#define LX_SECCOMP_SET_MODE_STRICT 0
#define LX_SECCOMP_SET_MODE_FILTER 1
#define LX_SECCOMP_GET_ACTION_AVAIL 2

#define LX_SECCOMP_FILTER_FLAG_TSYNC 0x01U
#define LX_SECCOMP_FILTER_FLAG_LOG 0x02U
#define LX_SECCOMP_FILTER_FLAG_SPEC_ALLOW 0x04U
#define LX_SECCOMP_FILTER_FLAG_NEW_LISTENER 0x08U
#define LX_SECCOMP_FILTER_FLAG_TSYNC_ESRCH 0x10U

/* As signed numbers, the lower outranks the higher. */
#define LX_SECCOMP_RET_KILL_PROCESS 0x80000000U
#define LX_SECCOMP_RET_KILL_THREAD 0x00000000U
#define LX_SECCOMP_RET_TRAP 0x00030000U
#define LX_SECCOMP_RET_ERRNO 0x00050000U
#define LX_SECCOMP_RET_USER_NOTIF 0x7fc00000U
#define LX_SECCOMP_RET_TRACE 0x7ff00000U
#define LX_SECCOMP_RET_LOG 0x7ffc0000U
#define LX_SECCOMP_RET_ALLOW 0x7fff0000U
#define LX_SECCOMP_RET_ACTION 0xffff0000U
#define LX_SECCOMP_RET_DATA 0x0000ffffU

struct lx_seccomp_data {
	int32_t number;
	uint32_t architecture;
	guest_addr instruction;
	uint64_t arguments[6];
};

#define LX_BPF_MAX_INSTRUCTIONS 4096
#define LX_BPF_MEMORY_WORDS 16

struct lx_bpf_instruction {
	uint16_t code;
	uint8_t jump_if_true;
	uint8_t jump_if_false;
	uint32_t constant;
};

struct lx_bpf_program {
	uint16_t length;
	uint16_t padding[3];
	guest_addr instructions;
};

/* A code is a class, and for arithmetic and jumps an operation and a source. */
#define LX_BPF_CLASS_MASK 0x07
#define LX_BPF_CLASS_ARITHMETIC 0x04
#define LX_BPF_CLASS_JUMP 0x05
#define LX_BPF_SOURCE_X 0x08

/* With the source left out, where there is a choice. A is the accumulator, and X the index register. */
enum lx_bpf_code {
	LX_BPF_LOAD_CONSTANT = 0x00,
	LX_BPF_LOAD_DATA = 0x20,
	LX_BPF_LOAD_MEMORY = 0x60,
	LX_BPF_LOAD_LENGTH = 0x80,
	LX_BPF_LOAD_X_CONSTANT = 0x01,
	LX_BPF_LOAD_X_MEMORY = 0x61,
	LX_BPF_LOAD_X_LENGTH = 0x81,
	LX_BPF_STORE = 0x02,
	LX_BPF_STORE_X = 0x03,
	LX_BPF_ADD = 0x04,
	LX_BPF_SUBTRACT = 0x14,
	LX_BPF_MULTIPLY = 0x24,
	LX_BPF_DIVIDE = 0x34,
	LX_BPF_OR = 0x44,
	LX_BPF_AND = 0x54,
	LX_BPF_SHIFT_LEFT = 0x64,
	LX_BPF_SHIFT_RIGHT = 0x74,
	LX_BPF_NEGATE = 0x84,
	LX_BPF_XOR = 0xa4,
	LX_BPF_JUMP = 0x05,
	LX_BPF_JUMP_EQUAL = 0x15,
	LX_BPF_JUMP_GREATER = 0x25,
	LX_BPF_JUMP_AT_LEAST = 0x35,
	LX_BPF_JUMP_ANY_BIT = 0x45,
	LX_BPF_RETURN_CONSTANT = 0x06,
	LX_BPF_RETURN_A = 0x16,
	LX_BPF_COPY_TO_X = 0x07,
	LX_BPF_COPY_FROM_X = 0x87,
};
