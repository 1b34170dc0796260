#include "platform/stub/bells.h"

#include <sys/mman.h>

#include "base/host.h"
#include "platform/stub/template.h"

/* What the oldest headers that we build with lack. It is the same on every processor. */
#define SYSCALL_MSEAL 462

static struct bell *bells;

bool bells_map(void)
{
	if (host_call(SYSCALL_MSEAL, SENTRY_BELLS_ADDRESS, 0, 0) < 0)
		return false;
	const long address =
	        host_call(SYS_mmap, SENTRY_BELLS_ADDRESS, STUB_BELLS_BYTES, PROT_READ | PROT_WRITE,
	                  MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	bells = address == SENTRY_BELLS_ADDRESS ? (struct bell *)address : NULL;
	return bells_exist();
}

bool bells_exist(void)
{
	return bells != NULL;
}

int bells_move_and_seal(void *stub_address)
{
	TRY(host_call(SYS_mremap, bells, STUB_BELLS_BYTES, STUB_BELLS_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
	              stub_address));
	bells = stub_address;
	return bells_seal();
}

int bells_seal(void)
{
	return host_call(SYSCALL_MSEAL, bells, STUB_BELLS_BYTES, 0);
}

struct bell *bell_at(unsigned index)
{
	CHECK(bells && index < STUB_BELLS_BYTES / sizeof *bells);
	return &bells[index];
}

uint64_t bell_stub_address(const struct bell *bell)
{
	return template_address(stub_code) + STUB_BELLS + (bell - bells) * sizeof *bells;
}
