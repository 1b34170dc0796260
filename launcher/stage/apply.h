/*
 * Apply, undo and discard, on a locked stage. Each explains itself on stderr, and fails with -ECANCELED if
 * the host has changed what it would overwrite. The record's phase says what is under way, so each can be run
 * again after a kill.
 */
#pragma once

#include "launcher/stage/store.h"

MUST_CHECK int stage_apply(struct store *store, bool forces);
MUST_CHECK int stage_undo(struct store *store, bool forces);
MUST_CHECK int stage_discard(struct store *store, bool forces);
