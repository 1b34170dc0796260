/*
 * Bringing a locked stage's record up to date with its layer and the host. Failures are explained on stderr.
 */
#pragma once

#include "launcher/stage/store.h"

/* Gives each changed path a baseline, without saving the record. */
MUST_CHECK int settle_baselines(struct store *store);

/*
 * Ends a run, or one that was killed: records the baselines, saves the record, and drops from the layer what
 * changes nothing, so that it follows the host again. Returns whether the layer may still hold a change.
 */
MUST_CHECK int settle_run(struct store *store);
