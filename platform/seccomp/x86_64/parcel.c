#include "platform/seccomp/x86_64/parcel.h"

#include "base/containers.h"
#include "base/shared_memory.h"

static uint8_t *slot_of(const struct frame *frame)
{
	return (uint8_t *)frame->mailbox - MAILBOX_IN_SLOT;
}

static void hint_learn(const struct frame *frame, guest_addr wanted)
{
	const struct registers *trapped = &frame->trapped;
	const struct {
		uint64_t value;
		uint8_t place; /* in a ucontext */
	} arguments[] = {
	        {trapped->rdi, CONTEXT_RDI}, {trapped->rsi, CONTEXT_RSI}, {trapped->r10, CONTEXT_R10}};
	for (size_t i = 0; i < ARRAY_SIZE(arguments) && trapped->orig_rax < PARCEL_HINT_COUNT; i++)
		if (arguments[i].value == wanted.value)
			slot_of(frame)[PARCEL_HINTS + trapped->orig_rax] = arguments[i].place;
}

bool parcel_take(struct frame *frame, void *to, guest_addr from, size_t length)
{
	const struct platform_range input = frame->input;
	frame->input.length = 0;
	if (!frame->direct || length > PARCEL_INPUT_BYTES)
		return false;
	if (from.value != input.start.value || length > input.length) {
		hint_learn(frame, from);
		return false;
	}
	copy_once(to, slot_of(frame) + PARCEL_INPUT, length);
	return true;
}

bool parcel_pack(struct frame *frame, guest_addr to, const void *from, size_t length)
{
	frame->input.length = 0;
	if (!frame->direct || length > PARCEL_OUTPUT_BYTES)
		return false;
	memcpy(slot_of(frame) + PARCEL_OUTPUT, from, length);
	frame->output = (struct platform_range){to, length};
	return true;
}

void parcel_send(struct frame *frame)
{
	frame->mailbox->parcel_address = frame->output.start.value;
	frame->mailbox->parcel_length = frame->output.length;
}

void parcel_deliver(struct frame *frame, struct platform_space *space)
{
	IGNORE(platform_copy_out(space, frame->output.start, slot_of(frame) + PARCEL_OUTPUT,
	                         frame->output.length));
}
