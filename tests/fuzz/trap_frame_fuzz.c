/*
 * What a workload can leave in its stub's slot. The input lies over the mailbox and over each part of both
 * frames. Reading the trap and resuming the thread stay within the slot, and a fault is of a kind that the
 * host raises.
 */
#include <signal.h>
#include <string.h>

#include "base/math.h"
#include "platform/seccomp/x86_64/frame.h"
#include "platform/x86_64/fpu.h"
#include "tests/fuzz/fuzz.h"

#define SLOT_ADDRESS 0x100000

static _Alignas(64) uint8_t slot[STUB_SLOT_BYTES];

static void slot_scribble(size_t offset, struct bytes input)
{
	memcpy(slot + offset, input.data, MIN(input.length, sizeof slot - offset));
}

static void trap_check(struct bytes input, bool is_direct)
{
	struct mailbox *mailbox = (struct mailbox *)(slot + MAILBOX_IN_SLOT);
	struct frame frame;
	memset(slot, 0, sizeof slot);
	frame_init(&frame, mailbox, SLOT_ADDRESS + MAILBOX_IN_SLOT);
	slot_scribble(DIRECT_CONTEXT, input);
	slot_scribble(MAILBOX_IN_SLOT - fpu_frame_layout()->context_depth, input);
	slot_scribble(MAILBOX_IN_SLOT - fpu_frame_layout()->info_depth, input);
	slot_scribble(MAILBOX_IN_SLOT, input);
	if (is_direct)
		mailbox->context = SLOT_ADDRESS + DIRECT_CONTEXT;

	struct registers registers;
	struct trap trap;
	frame_read(&frame, &registers, &trap);
	CHECK(!is_direct || trap.kind == TRAP_SYSCALL);
	CHECK(trap.kind != TRAP_FAULT || trap.signal == SIGSEGV || trap.signal == SIGBUS ||
	      trap.signal == SIGFPE || trap.signal == SIGILL || trap.signal == SIGTRAP);

	uint8_t image[PLATFORM_FPU_MAX_BYTES];
	frame_fpu_get(&frame, image);
	frame_fpu_set(&frame, image);
	CHECK(frame_write(&frame, &registers, is_direct) == COMMAND_RESUME);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CHECK(platform_fpu_size() || fpu_init() == 0);
	trap_check((struct bytes){data, size}, false);
	trap_check((struct bytes){data, size}, true);
	return 0;
}
