/* What `sentry check` prints. The names of files may be the workspace's, and so are distrusted. */
#pragma once

#include "launcher/check/offers.h"
#include "launcher/run/request.h"

struct report {
	const struct offers *offers;
	bool is_usable;
	struct request *request; /* NULL if only the host was asked about */
};

/* Each fails only with -ENOMEM. */
MUST_CHECK int report_print_text(const struct report *report);
MUST_CHECK int report_print_json(const struct report *report);

/* For those two. */

/* "system", "ro", "rw", "overlay", "staged" or "tmpfs"; NULL for a mount that every sandbox has to itself. */
const char *report_mount_access(const struct request *request, const struct mount_description *mount);
/* "none", "allowlist" or "open". */
const char *report_network_mode(const struct network_settings *network);
/* Whether the report shows this option other than as it was given. */
bool report_shows_effect(const struct option *option);
