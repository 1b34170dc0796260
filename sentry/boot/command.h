/* Starting the command of a description. */
#pragma once

#include "sentry/boot/description.h"

struct task;

/* Blocks. Called by init, once it has its mounts and is the command's user. */
MUST_CHECK int command_start(struct task *init, const struct description *description);
