/* The interfaces in /sys. They are those of the reader's network namespace. */
#pragma once

#include "sentry/fs/synthetic/synthetic.h"

/* The members of /sys/class/net, and of /sys/devices/virtual/net. */
extern const struct synthetic_family net_class_links;
extern const struct synthetic_family net_devices;
