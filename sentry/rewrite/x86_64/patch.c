#include "sentry/rewrite/x86_64/patch.h"

#include <string.h>

#include "base/math.h"
#include "sentry/rewrite/x86_64/decode.h"

enum {
	MOV_EAX = 0xb8,
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
	RETURN = 0xc3,
	NOP = 0x90,
	BREAKPOINT = 0xcc
};
#define MOV_BYTES 5
#define JUMP_BYTES 5
#define SHORT_JUMP_BYTES 2
#define SHORT_JUMP_REACH 127
#define LOOK_BACK_BYTES 128
#define LEAST_LOOK_BACK_BYTES 32

static struct bytes bytes_from(struct bytes code, size_t offset)
{
	return (struct bytes){code.data + offset, code.length - offset};
}

/*
 * The five bytes could also be the tail of a longer instruction. Some instruction starts among any fifteen
 * bytes, so decode onwards from each of fifteen: none may come to the syscall but through the mov.
 */
static bool mov_is_an_instruction(struct bytes code, size_t site)
{
	if (site < LEAST_LOOK_BACK_BYTES)
		return false;
	const size_t span = MIN(site, LOOK_BACK_BYTES);
	const size_t mov = span - MOV_BYTES;
	bool starts[LOOK_BACK_BYTES + INSTRUCTION_MAX_BYTES] = {0};
	memset(starts, true, INSTRUCTION_MAX_BYTES);

	for (size_t at = 0; at < span; at++) {
		if (!starts[at] || at == mov)
			continue;
		const int length = instruction_length(bytes_from(code, site - span + at));
		if (length == -ENOTSUP)
			memset(&starts[at + 1], true, INSTRUCTION_MAX_BYTES);
		else if (length > 0)
			starts[at + length] = true;
	}
	return starts[mov] && !starts[span];
}

static bool is_filler(struct bytes instruction)
{
	size_t at = 0;
	while (at + 1 < instruction.length && (instruction.data[at] == 0x66 || instruction.data[at] == 0x2e))
		at++;
	const uint8_t opcode = instruction.data[at];
	if (opcode == NOP || opcode == BREAKPOINT)
		return true;
	return opcode == 0x0f && at + 1 < instruction.length && instruction.data[at + 1] == 0x1f;
}

/* The length of the filler at `start`, if it brings the address up to a multiple of 8 or 16. Otherwise 0. */
static size_t padding_length(struct bytes code, uint64_t address, size_t start)
{
	const size_t limit = align_up(address + start, 16) - address;
	size_t at = start;
	while (at < MIN(limit, code.length)) {
		const int length = instruction_length(bytes_from(code, at));
		if (length < 0 || !is_filler((struct bytes){code.data + at, length}))
			break;
		at += length;
	}
	return at <= limit && is_aligned(address + at, 8) ? at - start : 0;
}

static struct edit edit_at(struct bytes code, uint64_t address, size_t offset, size_t length)
{
	struct edit edit = {.address = address + offset, .length = length};
	memcpy(edit.before, code.data + offset, length);
	memset(edit.after, BREAKPOINT, length);
	return edit;
}

/* Where the bytes at `at` lead if they are a direct jump or call. Negative if they are none. */
static int64_t branch_target(struct bytes code, size_t at)
{
	const uint8_t opcode = code.data[at];
	const bool is_short = opcode == SHORT_JUMP || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0;
	const bool is_long_conditional = at > 0 && code.data[at - 1] == 0x0f && (opcode & 0xf0) == 0x80;
	if (is_short && code.length - at >= SHORT_JUMP_BYTES)
		return (int64_t)(at + SHORT_JUMP_BYTES) + (int8_t)code.data[at + 1];
	if ((opcode != CALL && opcode != JUMP && !is_long_conditional) || code.length - at < JUMP_BYTES)
		return -1;
	int32_t displacement;
	memcpy(&displacement, code.data + at + 1, sizeof displacement);
	return (int64_t)(at + JUMP_BYTES) + displacement;
}

/* A label may come before the NOPs that align a loop or a branch. Any byte could begin a jump to it. */
static bool padding_is_entered(struct bytes code, size_t start, size_t length)
{
	for (size_t at = 0; at < code.length; at++) {
		const uint64_t target = branch_target(code, at);
		if (target - start >= length)
			continue;
		size_t filler = start;
		while (filler < target)
			filler += instruction_length(bytes_from(code, filler));
		if (filler == target)
			return true;
	}
	return false;
}

/* A short jump to a long one may be another patch, which comes back to what follows it. */
static bool never_falls_through(struct bytes code, size_t at)
{
	if (code.data[at] != SHORT_JUMP)
		return code.data[at] == RETURN || code.data[at] == JUMP;
	const uint64_t target = branch_target(code, at);
	return target >= code.length || code.data[target] != JUMP;
}

static int padding_plan(struct bytes code, uint64_t address, size_t site, struct patch *patch)
{
	const size_t next = site + SYSCALL_BYTES;
	for (size_t at = next; at < code.length;) {
		const int length = instruction_length(bytes_from(code, at));
		if (length < 0 || at + length - next > SHORT_JUMP_REACH)
			break;
		const bool leaves = never_falls_through(code, at);
		at += length;
		const size_t padding = leaves ? padding_length(code, address, at) : 0;
		if (padding < JUMP_BYTES || padding_is_entered(code, at, padding))
			continue;
		patch->edits[0] = edit_at(code, address, at, padding);
		patch->edits[1] = edit_at(code, address, site, SYSCALL_BYTES);
		patch->edits[1].after[0] = SHORT_JUMP;
		patch->edits[1].after[1] = at - next;
		return 0;
	}
	return -ENOTSUP;
}

int patch_plan(struct bytes code, uint64_t address, uint64_t site, uint32_t number, struct patch *out)
{
	const size_t at = site - address;
	if (site < address || at >= code.length || code.length - at < SYSCALL_BYTES ||
	    memcmp(code.data + at, "\x0f\x05", SYSCALL_BYTES) != 0)
		return -ENOTSUP;

	struct patch patch = {.site = site, .number = number};
	patch.moves_number = at >= MOV_BYTES && code.data[at - MOV_BYTES] == MOV_EAX &&
	                     memcmp(code.data + at - sizeof number, &number, sizeof number) == 0 &&
	                     mov_is_an_instruction(code, at);
	if (patch.moves_number)
		patch.edits[0] = edit_at(code, address, at - MOV_BYTES, MOV_BYTES);
	else
		TRY(padding_plan(code, address, at, &patch));
	*out = patch;
	return 0;
}

/* The displacement that ends the instruction being written, which lies from `start` on. */
static void displacement_write(struct writer *writer, uint64_t start, uint64_t target)
{
	writer_u32(writer, target - (start + writer->length + sizeof(uint32_t)));
}

void patch_aim(struct patch *patch, uint64_t trampoline, uint64_t entry, uint8_t code[TRAMPOLINE_BYTES])
{
	patch->trampoline = trampoline;
	struct writer jump = writer_over(patch->edits[0].after, JUMP_BYTES);
	writer_u8(&jump, JUMP);
	displacement_write(&jump, patch->edits[0].address, trampoline);

	/* A syscall destroys rcx and r11 anyway. */
	memset(code, BREAKPOINT, TRAMPOLINE_BYTES);
	struct writer writer = writer_over(code, TRAMPOLINE_BYTES);
	if (patch->moves_number)
		writer_bytes(&writer, (struct bytes){patch->edits[0].before, MOV_BYTES});
	writer_bytes(&writer, bytes_of_string("\x4c\x8d\x1d")); /* lea ...(%rip), %r11 */
	displacement_write(&writer, trampoline, patch->site + SYSCALL_BYTES);
	writer_bytes(&writer, bytes_of_string("\x48\xb9")); /* movabs $..., %rcx */
	writer_u64(&writer, entry);
	writer_bytes(&writer, bytes_of_string("\xff\xe1")); /* jmp *%rcx */
}

bool patch_step_back(const struct patch *patch, struct registers *registers)
{
	const bool in_padding = !patch->moves_number && registers->rip == patch->edits[0].address;
	if (!in_padding && registers->rip - patch->trampoline >= TRAMPOLINE_BYTES)
		return false;
	registers->rip = patch->site;
	if (patch->moves_number)
		registers->rax = patch->number;
	return true;
}
