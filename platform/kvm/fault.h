/*
 * Filling page tables. Leaving the guest is slow, so a fault also maps the pages that are likely to be next.
 */
#pragma once

#include "platform/kvm/space.h"

/*
 * Makes an access possible, which is PROT_READ, PROT_WRITE or PROT_EXEC. Fails with -ENOENT if nothing is
 * mapped there, -EACCES if the area forbids it, -EFAULT past the end of a file, or -ENOMEM.
 */
MUST_CHECK int fault_resolve(struct space *space, uint64_t address, uint32_t access);

/* Maps one page of an area, whatever its protection: for writing, as a frame of the space's own. */
MUST_CHECK int fault_in_page(struct space *space, const struct area *area, uint64_t page, bool for_writing);

/*
 * The host could not provide a page, and KVM does not say which. Arranges for the access to come back as a
 * fault. False if no file is to blame.
 */
bool fault_retrace(struct space *space);
