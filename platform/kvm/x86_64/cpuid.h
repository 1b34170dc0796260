/*
 * What the guest's CPUID instruction reports: the host's processor, less what KVM or ring 0 cannot support.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct guest_features {
	unsigned physical_address_bits;
	uint64_t fpu_features; /* XSAVE's components */
	bool has_fsgsbase;
};

extern struct guest_features guest_features;

/* After fpu_init. */
MUST_CHECK int cpuid_init(int device);
MUST_CHECK int cpuid_apply(int vcpu_fd);
