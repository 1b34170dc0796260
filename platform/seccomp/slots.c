#include "platform/seccomp/slots.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/host.h"
#include "platform/stub/template.h"

#define SLOTS_BYTES (STUB_AREA_BYTES - STUB_SLOT_BYTES)

int slots_space_new(struct lane *lane, struct platform_space **out)
{
	OWNED(platform_space) *base = stub_space_new(sizeof(struct seccomp_space));
	if (!base)
		return -ENOMEM;
	struct seccomp_space *space = seccomp_space_of(base);
	space->lane = lane;
	space->slots_taken[0] = 1;

	OWNED(host_fd) memfd = {TRY(host_memfd_new("mailboxes", SLOTS_BYTES))};
	TRY(host_call(SYS_fcntl, memfd.number, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL));
	space->view = (uint8_t *)TRY(
	        host_call(SYS_mmap, NULL, SLOTS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memfd.number, 0));
	*out = TAKE(base);
	return host_fd_take(&memfd);
}

void slots_space_release(struct platform_space *space)
{
	uint8_t *view = seccomp_space_of(space)->view;
	if (view)
		host_call(SYS_munmap, view, SLOTS_BYTES);
}

int slot_take(struct seccomp_space *space, unsigned wanted)
{
	unsigned slot = wanted;
	for (unsigned word = 0; !slot && word < ARRAY_SIZE(space->slots_taken); word++)
		if (~space->slots_taken[word])
			slot = 64 * word + __builtin_ctzll(~space->slots_taken[word]);
	if (!slot)
		return -EAGAIN;
	space->slots_taken[slot / 64] |= 1ULL << slot % 64;
	return slot;
}

void slot_give_back(struct seccomp_space *space, unsigned slot)
{
	space->slots_taken[slot / 64] &= ~(1ULL << slot % 64);
}

uint64_t slot_mailbox_address(unsigned slot)
{
	return template_address(stub_code) + (uint64_t)(slot + 1) * STUB_SLOT_BYTES - MAILBOX_BYTES;
}

struct mailbox *slot_mailbox(const struct seccomp_space *space, unsigned slot)
{
	return (struct mailbox *)(space->view + (size_t)slot * STUB_SLOT_BYTES - MAILBOX_BYTES);
}

struct stub_call slots_map_call(int memfd)
{
	const uint64_t start = template_address(stub_code) + STUB_SLOT_BYTES;
	return (struct stub_call){
	        SYS_mmap, {start, SLOTS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memfd, 0}};
}
