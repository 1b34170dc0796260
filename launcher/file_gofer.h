/* Starting a file Gofer. */
#pragma once

#include <sys/types.h>

#include "gofer/rpc/guard.h"
#include "sentry/boot/description.h"

/*
 * Starts one whose roots are those of `mounts` that come from the host, in order. It serves `socket`, one end
 * of a SOCK_SEQPACKET pair, and writes to the launcher's audit log if there is one. `log_fd` is its stderr
 * while it starts, and `null_fd` is /dev/null. Explains a failure on stderr.
 */
struct file_gofer_request {
	const struct mount_description *mounts;
	uint32_t mount_count;
	const struct guard_settings *guard;
	int socket;
	int log_fd;
	int null_fd;
};

MUST_CHECK int file_gofer_start(const struct file_gofer_request *request, pid_t *out);
