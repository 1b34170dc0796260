/*
 * Host folders and files, reached through the file Gofer. Its replies, and the host's files, are distrusted.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct filesystem;
struct gofer_client;

struct gofer_settings {
	/* Inside, these kernel-wide ids own what the Gofer's own user and group own on the host. */
	uint32_t user;
	uint32_t group;
	/* The Sentry's RLIMIT_NOFILE. A fixed share of it goes to cached descriptors. */
	uint64_t descriptor_limit;
};

/*
 * Takes over `socket`, and waits for the Gofer's greeting. Fails with -EPIPE if the Gofer could not start,
 * which it has then explained on stderr. Called after events_init.
 */
MUST_CHECK int gofer_connect(int socket, struct gofer_settings settings, struct gofer_client **out);
/*
 * Closes the socket, which ends the Gofer, and the cached descriptors. What needs the Gofer fails with -EIO
 * from then on. The client is freed with its last filesystem. Does not block.
 */
void gofer_disconnect(struct gofer_client *client);

/*
 * The filesystem of the root that has this index among the Gofer's arguments. Its top is a regular file if
 * the root is one. A public root keeps the host's owners and is trusted not to change for a short time; any
 * other stays coherent with the host. Costs no round trip.
 */
MUST_CHECK int gofer_filesystem_new(struct gofer_client *client, uint32_t root, struct filesystem **out);

/*
 * Before the Sentry exits with processes left: under --disk, stores to shared mappings are not yet on the
 * host.
 */
void gofer_mappings_write_back(void);
