/* /dev/kvm, and whether this host's will do. */
#pragma once

#include "base/error.h"

/* Returns a descriptor. On failure `reason` gets a sentence for the user. */
MUST_CHECK int kvm_device_open(const char **reason);
