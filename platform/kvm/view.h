/*
 * Views: parts of host files, mapped into the machine's memory. The file can shrink at any time, and a plain
 * access would then kill the Sentry, so only the guest and the host's kernel ever touch a view.
 */
#pragma once

#include "platform/platform.h"

struct view;

void views_init(void);

/* Finds or makes a view for a mapping of a file. `physical` gets the address of the mapping's first page. */
MUST_CHECK int view_get(const struct platform_mapping *mapping, struct view **out, uint64_t *physical);
struct view *view_ref(struct view *view);
void view_unref(struct view *view);
DEFINE_OWNED(view, view_unref)

/* For a shared mapping. Fails as mprotect would. */
MUST_CHECK int view_make_writable(struct view *view);

/* Each copies some of the range and returns how much. -EFAULT if the first page is missing, or -ENOMEM. */
MUST_CHECK long view_read(void *to, uint64_t physical, size_t length);
MUST_CHECK long view_write(uint64_t physical, const void *from, size_t length);

/* Has the host fault pages in. -EFAULT where an access would raise SIGBUS. */
MUST_CHECK int view_populate(uint64_t physical, uint64_t length, bool for_writing);
/* As mincore. */
MUST_CHECK int view_residency(uint64_t physical, uint64_t length, uint8_t *vector);
