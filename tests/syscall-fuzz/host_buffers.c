/* Linked with --wrap into the fuzzer's Sentry. ASan does not see what the host reads and writes, so this
 * shows it. */
#include <sys/syscall.h>

#include "platform/platform.h"
#include "tests/wrap.h"

const char *first_poisoned(const void *start, size_t length) __asm__("__asan_region_is_poisoned");

/* Reading a poisoned byte makes ASan report it. */
static void buffer_check(const void *buffer, size_t length)
{
	const volatile char *poisoned = first_poisoned(buffer, length);
	if (poisoned)
		(void)*poisoned;
}

WRAP(long, platform_copy_in, struct platform_space *space, void *to, guest_addr from, size_t length)
{
	buffer_check(to, length);
	return real_platform_copy_in(space, to, from, length);
}

WRAP(long, platform_copy_out, struct platform_space *space, guest_addr to, const void *from, size_t length)
{
	buffer_check(from, length);
	return real_platform_copy_out(space, to, from, length);
}

WRAP(long, host_syscall, long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_read || number == SYS_write || number == SYS_pread64 || number == SYS_pwrite64)
		buffer_check((const void *)b, c);
	return real_host_syscall(number, a, b, c, d, e, f);
}
