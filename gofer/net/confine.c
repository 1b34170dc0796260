#include "gofer/net/confine.h"

#include <sys/prctl.h>

#include "base/capabilities.h"
#include "base/filter.h"
#include "base/host.h"
#include "base/landlock.h"
#include "gofer/net/context.h"

extern const struct filter_program net_gofer_filter[];

/* The Sentry decides who in a container may use a low port. Root may name another user's socket. */
static uint32_t capabilities_needed(void)
{
	return (context_is_container() ? 1U << CAP_NET_BIND_SERVICE : 0) |
	       (context.settings.socket_count > 0 ? 1U << CAP_DAC_OVERRIDE : 0);
}

int confine_gofer(void)
{
	/* The filter allows no call that opens a file, so Landlock is a second wall where the host has it. */
	const int abi = landlock_confine_but_tcp(NULL, 0);
	if (abi != -EOPNOTSUPP)
		TRY(abi);
	TRY(host_capabilities_keep(capabilities_needed()));
	TRY(host_call(SYS_prctl, PR_SET_DUMPABLE, 0));

	const struct network_settings *settings = &context.settings;
	const unsigned features =
	        (settings->socket_count > 0 ? NET_GOFER_WITH_SOCKETS : 0) |
	        (settings->publication_count > 0 ? NET_GOFER_WITH_LISTENERS : 0) |
	        (context_is_container() ? NET_GOFER_IN_CONTAINER | NET_GOFER_WITH_LISTENERS : 0);
	return filter_install(net_gofer_filter[features], 0);
}
