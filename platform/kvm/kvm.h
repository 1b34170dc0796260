/*
 * The KVM platform: workloads run in ring 3 of one virtual machine that has no kernel. Their pages are the
 * Sentry's own memory, and their threads take turns on its vCPUs. docs/platforms.md has the design.
 */
#pragma once

#include "platform/operations.h"

extern const struct platform_operations kvm_operations;

/* Makes the machine, before the Sentry is confined. The caller closes `device` afterwards. */
MUST_CHECK int kvm_start(int device);
