/* What file watching keeps outside any inode, as `kernel.notify`. All zeros is a valid start. */
#pragma once

#include <stdint.h>

#include "base/containers.h"

struct notify_state {
	LIST_HEAD(, notify_mark) marks; /* all of them, for an unmount */
	uint32_t last_cookie;
	LIST_HEAD(, inotify_account) inotify_accounts;
};
