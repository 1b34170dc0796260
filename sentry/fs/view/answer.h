/*
 * Answers the questions of sentry/fs/view/wire.h, for the sandbox's owner: modes do not count. It shows only
 * filesystems that hold files. The rest, such as /proc and FUSE, are empty folders, so nothing here waits for
 * a workload, and a paused one can be looked at.
 */
#pragma once

#include "base/text.h"

struct container;

/* On a fiber that is no task's. Does not block. */
MUST_CHECK int file_question_answer(struct container *container, struct bytes wire, struct text *answer);
