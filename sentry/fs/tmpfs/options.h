/* The mount options of a tmpfs. Their text is distrusted. */
#pragma once

#include "sentry/fs/tmpfs/tmpfs.h"

/* Changes those of `settings` that `options` name. Ids are as `cred` sees them. Fails with -EINVAL. */
MUST_CHECK int tmpfs_options_parse(const char *options, const struct cred *cred,
                                   struct tmpfs_settings *settings);
