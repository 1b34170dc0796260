/* How large pipes may grow, one by one and for each user: `kernel.pipes`. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define PIPE_DEFAULT_MAX_BYTES (1 << 20)
#define PIPE_USER_SOFT_PAGES 16384

struct cred;
struct user_account;

/* Neither limit holds for CAP_SYS_RESOURCE. */
struct pipe_limits {
	int32_t max_bytes; /* fs.pipe-max-size */
};

/* The pages of capacity that one pipe counts against its maker. */
struct pipe_quota {
	struct user_account *account;
	uint32_t pages;
};

/* Grants the default capacity; past PIPE_USER_SOFT_PAGES, a small one. */
MUST_CHECK int pipe_quota_start(struct pipe_quota *quota, const struct cred *cred);
/* -EPERM if growing to `pages` would pass a limit. */
MUST_CHECK int pipe_quota_check(const struct pipe_quota *quota, const struct cred *cred, uint32_t pages);
void pipe_quota_set(struct pipe_quota *quota, uint32_t pages);
/* Does nothing to one that was never started. */
void pipe_quota_end(struct pipe_quota *quota);
