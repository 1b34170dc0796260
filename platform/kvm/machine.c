#include "platform/kvm/machine.h"

#include <linux/kvm.h>
#include <sys/mman.h>

#include "abi/types.h"
#include "base/host.h"
#include "base/log.h"
#include "base/memory.h"

#define MAX_WINDOW_BITS 42U
#define CHUNK_BYTES MACHINE_CHUNK_BYTES
#define MAX_CHUNKS ((1ULL << MAX_WINDOW_BITS) / CHUNK_BYTES)
/* What the host keeps for each chunk, where it has to shadow page tables. */
#define CHUNK_CHARGE_BYTES (CHUNK_BYTES / LX_PAGE_SIZE * 10)
#define RESERVATION_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
/* Removing a chunk costs KVM every translation, and most sandboxes' views fit in this. */
#define KEPT_VIEW_BYTES GIB
#define SCRATCH_SLOT 0

struct machine machine;

static bool provided[MAX_CHUNKS];

/* KVM has a few slots fewer than MAX_CHUNKS, so the gap below the frames gets none. */
static uint32_t slot_of(uint64_t physical)
{
	const uint64_t gap = physical >= MACHINE_FRAMES_START ? MACHINE_FRAMES_START - MACHINE_TABLES_END : 0;
	return SCRATCH_SLOT + 1 + (physical - gap) / CHUNK_BYTES;
}

/* A length of zero deletes the slot. */
static int slot_set(uint32_t slot, uint64_t physical, uint64_t length)
{
	const struct kvm_userspace_memory_region region = {
	        .slot = slot,
	        .guest_phys_addr = physical,
	        .memory_size = length,
	        .userspace_addr = (uintptr_t)machine_pointer(physical),
	};
	return host_call(SYS_ioctl, machine.fd, KVM_SET_USER_MEMORY_REGION, &region);
}

int machine_create(int device, unsigned physical_address_bits)
{
	const uint64_t size = 1ULL << MIN(physical_address_bits, MAX_WINDOW_BITS);
	machine.views_start = size / 4;
	machine.views_end = size;
	/* Aligned like the guest's addresses, so that KVM can pass on the host's huge pages. */
	const long reserved =
	        TRY(host_call(SYS_mmap, NULL, size + CHUNK_BYTES, PROT_NONE, RESERVATION_FLAGS, -1, 0));
	machine.window = (uint8_t *)align_up(reserved, CHUNK_BYTES);
	do
		machine.fd = host_call(SYS_ioctl, device, KVM_CREATE_VM, 0);
	while (machine.fd == -EINTR);
	TRY(machine.fd);
	return machine_provide(0);
}

static int chunk_add(uint64_t start)
{
	if (start < machine.views_start)
		TRY(host_call(SYS_mprotect, machine_pointer(start), CHUNK_BYTES, PROT_READ | PROT_WRITE));
	return slot_set(slot_of(start), start, CHUNK_BYTES);
}

int machine_provide(uint64_t physical)
{
	CHECK(physical < machine.views_end);
	if (provided[physical / CHUNK_BYTES])
		return 0;
	/* Frames are limited as workload memory. A sparse file costs its mapper nothing else. */
	const uint64_t charge = physical >= machine.views_start ? CHUNK_CHARGE_BYTES : 0;
	TRY(memory_charge(charge));
	if (chunk_add(align_down(physical, CHUNK_BYTES)) < 0) {
		memory_uncharge(charge);
		return -ENOMEM;
	}
	provided[physical / CHUNK_BYTES] = true;
	return 0;
}

void machine_withdraw(uint64_t start, uint64_t end)
{
	const uint64_t first = align_up(MAX(start, machine.views_start + KEPT_VIEW_BYTES), CHUNK_BYTES);
	for (uint64_t chunk = first; chunk + CHUNK_BYTES <= end; chunk += CHUNK_BYTES) {
		if (!provided[chunk / CHUNK_BYTES] || slot_set(slot_of(chunk), chunk, 0) < 0)
			continue;
		provided[chunk / CHUNK_BYTES] = false;
		memory_uncharge(CHUNK_CHARGE_BYTES);
	}
}

void machine_vacate(uint64_t physical, uint64_t length)
{
	const long result = host_call(SYS_mmap, machine_pointer(physical), length, PROT_NONE,
	                              RESERVATION_FLAGS | MAP_FIXED, -1, 0);
	/*
	 * With too many mappings the host leaves the old one, which no guest reaches, for the next view to
	 * replace. But a hole would let the Sentry's own memory land where a guest can be given it.
	 */
	if (result < 0 && host_call(SYS_madvise, machine_pointer(physical), length, MADV_DONTNEED) < 0)
		log_fatal("cannot unmap a file from the virtual machine: %s", error_text(result));
}

/* KVM does that whenever a slot is deleted. */
void machine_forget_translations(void)
{
	int result = slot_set(SCRATCH_SLOT, MACHINE_TABLES_END, LX_PAGE_SIZE);
	if (result == 0)
		result = slot_set(SCRATCH_SLOT, MACHINE_TABLES_END, 0);
	if (result < 0)
		log_fatal("cannot reset the virtual machine's translations: %s", error_text(result));
}
