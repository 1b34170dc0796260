/* Parts of the host's seccomp interface that the oldest headers we build with lack. */
#pragma once

#include <linux/seccomp.h>
#include <sys/ioctl.h>

#define FILTER_WAIT_KILLABLE_RECV (1u << 5) /* Linux 5.19 */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIFY_SYNC_WAKE_UP 1 /* Linux 6.6 */
