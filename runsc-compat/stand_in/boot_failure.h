/*
 * Words for a process that could not start, in the forms that engines look for. The Sentry's are distrusted.
 */
#pragma once

#include "sentry/boot/control.h"
#include "sentry/boot/description.h"

void boot_failure_report(const struct description *description, struct control_message failure);
