/*
 * Turning a sandbox's writable mounts into staged ones. The layer is distrusted. Failures are explained on
 * stderr.
 */
#pragma once

#include "launcher/options/draft.h"
#include "launcher/stage/store.h"

/* Starts a run of a locked stage, which settle_run ends. The home folder is staged if it ever was. */
MUST_CHECK int stage_layout_build(struct store *store, struct draft *draft, bool stages_home);
