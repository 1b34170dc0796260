/*
 * Says why a sandbox did not get as far as its command, and which option mends that. The report is
 * distrusted.
 */
#pragma once

#include "sentry/boot/control.h"
#include "sentry/boot/description.h"

/* The exit status, as a shell would give it. */
int boot_failure_status(struct control_message failure);
/* Prints one line. */
void boot_failure_explain(const struct description *description, struct control_message failure);
