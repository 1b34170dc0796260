/* What file watching keeps outside any inode, as `kernel.notify`. All zeros is a valid start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers.h"

/* /proc/sys/fs/inotify. Reach them through inotify_limits(). */
struct inotify_limits {
	int32_t max_queued_events;
	int32_t max_user_instances;
	int32_t max_user_watches;
};

struct notify_state {
	uint32_t last_cookie;
	struct inotify_limits inotify_limits;
	bool has_inotify_limits;
};
