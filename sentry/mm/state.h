/* What memory management keeps outside any address space, as `kernel.mm`. */
#pragma once

#include <stdint.h>

struct mm_state {
	int32_t max_regions;      /* /proc/sys/vm/max_map_count; the host's own limit holds too */
	uint64_t aio_max_events;  /* /proc/sys/fs/aio-max-nr */
	uint64_t aio_event_count; /* /proc/sys/fs/aio-nr */
	uint64_t last_identity;
	struct memory_object *vdso; /* NULL before the first program is loaded */
};

/* Linux's defaults. */
#define MM_STATE_INITIAL                                                                                     \
	{                                                                                                    \
		.max_regions = 65530, .aio_max_events = 65536                                                \
	}
