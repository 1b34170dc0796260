/* Linked with --wrap into a Sentry, it plays a thread of the workload that wins every race for an argument.
 */
#include "tests/wall/racing_sentry.h"

#include "platform/platform.h"
#include "tests/wrap.h"

struct task;

static guest_addr raced_byte;

WRAP(long, syscall_invoke, struct task *task, uint64_t number, const uint64_t arguments[6])
{
	if (number != SYS_flip_after_each_read)
		return real_syscall_invoke(task, number, arguments);
	raced_byte = GUEST_ADDR(arguments[0]);
	return 0;
}

WRAP(long, platform_copy_in, struct platform_space *space, void *to, guest_addr from, size_t length)
{
	const long count = TRY(real_platform_copy_in(space, to, from, length));
	const uint64_t offset = raced_byte.value - from.value;
	if (offset < (uint64_t)count) {
		const uint8_t flipped = ((uint8_t *)to)[offset] ^ FLIPPED_BIT;
		CHECK(platform_copy_out(space, raced_byte, &flipped, sizeof flipped) == sizeof flipped);
	}
	return count;
}
