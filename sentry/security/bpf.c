#include "sentry/security/bpf.h"

#include <stdbool.h>
#include <string.h>

#define WORD_BITS 32

static bool has_source(uint16_t code)
{
	const uint16_t class = code & LX_BPF_CLASS_MASK;
	const uint16_t operation = code & ~LX_BPF_SOURCE_X;
	return (class == LX_BPF_CLASS_ARITHMETIC && operation != LX_BPF_NEGATE) ||
	       (class == LX_BPF_CLASS_JUMP && operation != LX_BPF_JUMP);
}

static uint16_t operation_of(uint16_t code)
{
	return has_source(code) ? code & ~LX_BPF_SOURCE_X : code;
}

/* `following` counts the instructions after this one. Jumps lead only forwards. */
static bool instruction_is_valid(const struct lx_bpf_instruction *instruction, size_t following)
{
	const uint32_t constant = instruction->constant;
	const bool uses_x = instruction->code & LX_BPF_SOURCE_X;
	switch (operation_of(instruction->code)) {
	case LX_BPF_RETURN_CONSTANT:
	case LX_BPF_RETURN_A:
		return true;
	case LX_BPF_LOAD_DATA:
		return following > 0 && constant < sizeof(struct lx_seccomp_data) &&
		       constant % sizeof(uint32_t) == 0;
	case LX_BPF_LOAD_MEMORY:
	case LX_BPF_LOAD_X_MEMORY:
	case LX_BPF_STORE:
	case LX_BPF_STORE_X:
		return following > 0 && constant < LX_BPF_MEMORY_WORDS;
	case LX_BPF_DIVIDE:
		return following > 0 && (uses_x || constant != 0);
	case LX_BPF_SHIFT_LEFT:
	case LX_BPF_SHIFT_RIGHT:
		return following > 0 && (uses_x || constant < WORD_BITS);
	case LX_BPF_JUMP:
		return constant < following;
	case LX_BPF_JUMP_EQUAL:
	case LX_BPF_JUMP_GREATER:
	case LX_BPF_JUMP_AT_LEAST:
	case LX_BPF_JUMP_ANY_BIT:
		return instruction->jump_if_true < following && instruction->jump_if_false < following;
	case LX_BPF_LOAD_CONSTANT:
	case LX_BPF_LOAD_LENGTH:
	case LX_BPF_LOAD_X_CONSTANT:
	case LX_BPF_LOAD_X_LENGTH:
	case LX_BPF_ADD:
	case LX_BPF_SUBTRACT:
	case LX_BPF_MULTIPLY:
	case LX_BPF_OR:
	case LX_BPF_AND:
	case LX_BPF_XOR:
	case LX_BPF_NEGATE:
	case LX_BPF_COPY_TO_X:
	case LX_BPF_COPY_FROM_X:
		return following > 0;
	default:
		return false;
	}
}

/* Linux refuses a program that could load a word of memory before storing it. */
static bool loads_only_stored_words(const struct lx_bpf_instruction *program, size_t length)
{
	uint16_t unstored[LX_BPF_MAX_INSTRUCTIONS] = {UINT16_MAX};
	for (size_t i = 0; i + 1 < length; i++) {
		const struct lx_bpf_instruction *instruction = &program[i];
		const uint16_t code = instruction->code;
		uint16_t words = unstored[i];
		if (code == LX_BPF_STORE || code == LX_BPF_STORE_X)
			words &= ~(1U << instruction->constant);
		if ((code == LX_BPF_LOAD_MEMORY || code == LX_BPF_LOAD_X_MEMORY) &&
		    (words >> instruction->constant & 1))
			return false;

		if (code == LX_BPF_JUMP) {
			unstored[i + 1 + instruction->constant] |= words;
		} else if ((code & LX_BPF_CLASS_MASK) == LX_BPF_CLASS_JUMP) {
			unstored[i + 1 + instruction->jump_if_true] |= words;
			unstored[i + 1 + instruction->jump_if_false] |= words;
		} else {
			unstored[i + 1] |= words;
		}
	}
	return true;
}

int bpf_check(const struct lx_bpf_instruction *program, size_t length)
{
	if (length == 0 || length > LX_BPF_MAX_INSTRUCTIONS)
		return -EINVAL;
	for (size_t i = 0; i < length; i++)
		if (!instruction_is_valid(&program[i], length - i - 1))
			return -EINVAL;
	return loads_only_stored_words(program, length) ? 0 : -EINVAL;
}

struct machine {
	uint32_t a;
	uint32_t x;
	uint32_t memory[LX_BPF_MEMORY_WORDS];
};

static uint32_t calculate(uint16_t operation, uint32_t a, uint32_t operand)
{
	switch (operation) {
	case LX_BPF_ADD:
		return a + operand;
	case LX_BPF_SUBTRACT:
		return a - operand;
	case LX_BPF_MULTIPLY:
		return a * operand;
	case LX_BPF_DIVIDE:
		return a / operand;
	case LX_BPF_OR:
		return a | operand;
	case LX_BPF_AND:
		return a & operand;
	case LX_BPF_XOR:
		return a ^ operand;
	case LX_BPF_SHIFT_LEFT:
		return a << operand % WORD_BITS;
	case LX_BPF_SHIFT_RIGHT:
		return a >> operand % WORD_BITS;
	default:
		return -a;
	}
}

static uint32_t jump_distance(const struct lx_bpf_instruction *instruction, uint32_t a, uint32_t operand)
{
	const uint16_t operation = operation_of(instruction->code);
	if (operation == LX_BPF_JUMP)
		return instruction->constant;
	const bool holds = (operation == LX_BPF_JUMP_EQUAL && a == operand) ||
	                   (operation == LX_BPF_JUMP_GREATER && a > operand) ||
	                   (operation == LX_BPF_JUMP_AT_LEAST && a >= operand) ||
	                   (operation == LX_BPF_JUMP_ANY_BIT && (a & operand));
	return holds ? instruction->jump_if_true : instruction->jump_if_false;
}

static void move(struct machine *machine, uint16_t code, uint32_t constant,
                 const struct lx_seccomp_data *data)
{
	switch (code) {
	case LX_BPF_LOAD_DATA:
		memcpy(&machine->a, (const uint8_t *)data + constant, sizeof machine->a);
		break;
	case LX_BPF_LOAD_CONSTANT:
	case LX_BPF_LOAD_LENGTH:
		machine->a = code == LX_BPF_LOAD_CONSTANT ? constant : sizeof *data;
		break;
	case LX_BPF_LOAD_X_CONSTANT:
	case LX_BPF_LOAD_X_LENGTH:
		machine->x = code == LX_BPF_LOAD_X_CONSTANT ? constant : sizeof *data;
		break;
	case LX_BPF_LOAD_MEMORY:
		machine->a = machine->memory[constant];
		break;
	case LX_BPF_LOAD_X_MEMORY:
		machine->x = machine->memory[constant];
		break;
	case LX_BPF_STORE:
	case LX_BPF_STORE_X:
		machine->memory[constant] = code == LX_BPF_STORE ? machine->a : machine->x;
		break;
	case LX_BPF_COPY_TO_X:
		machine->x = machine->a;
		break;
	default:
		machine->a = machine->x;
	}
}

uint32_t bpf_run(const struct lx_bpf_instruction *program, const struct lx_seccomp_data *data)
{
	struct machine machine = {0};
	for (const struct lx_bpf_instruction *instruction = program;; instruction++) {
		const uint16_t operation = operation_of(instruction->code);
		const uint32_t operand =
		        instruction->code & LX_BPF_SOURCE_X ? machine.x : instruction->constant;
		if (operation == LX_BPF_RETURN_CONSTANT)
			return operand;
		if (operation == LX_BPF_RETURN_A)
			return machine.a;
		if (operation == LX_BPF_DIVIDE && operand == 0)
			return 0;

		if ((operation & LX_BPF_CLASS_MASK) == LX_BPF_CLASS_ARITHMETIC)
			machine.a = calculate(operation, machine.a, operand);
		else if ((operation & LX_BPF_CLASS_MASK) == LX_BPF_CLASS_JUMP)
			instruction += jump_distance(instruction, machine.a, operand);
		else
			move(&machine, operation, operand, data);
	}
}
