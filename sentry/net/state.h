/* What sockets keep outside any namespace, as `kernel.net`. All zeros is a valid start. */
#pragma once

#include <stdint.h>

#include "base/containers.h"
#include "base/timer.h"
#include "gofer/rpc/network_notice.h"

struct net_state {
	const struct network_settings *settings; /* NULL until outside_init */
	int gofer_socket;
	struct gofer_link *gofer; /* made at first use */
	struct notices notices;   /* of a closed network */

	uint64_t last_cookie;
	uint64_t files_in_flight;           /* in SCM_RIGHTS messages that wait to be received */
	LIST_HEAD(, socket) flying_sockets; /* the AF_UNIX sockets among them */
	struct timer collection;            /* armed while a search for cycles among those is due */
};
