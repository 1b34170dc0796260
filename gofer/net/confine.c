#include "gofer/net/confine.h"

#include <linux/capability.h>
#include <sys/prctl.h>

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

static int capabilities_drop(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
	TRY(host_call(SYS_capget, &header, held));
	const uint32_t kept = held[0].effective & capabilities_needed();
	const struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
	        {.effective = kept, .permitted = kept}};
	return host_call(SYS_capset, &header, sets);
}

int confine_gofer(void)
{
	/* The filter allows no call that opens a file, so Landlock is a second wall where the host has it. */
	const int abi = landlock_confine_but_tcp(NULL, 0);
	if (abi != -EOPNOTSUPP)
		TRY(abi);
	TRY(capabilities_drop());
	TRY(host_call(SYS_prctl, PR_SET_DUMPABLE, 0));

	const struct network_settings *settings = &context.settings;
	const unsigned features =

	        (settings->socket_count > 0 ? NET_GOFER_WITH_SOCKETS : 0) |
	        (settings->publication_count > 0 ? NET_GOFER_WITH_LISTENERS : 0) |
	        (context_is_container() ? NET_GOFER_IN_CONTAINER | NET_GOFER_WITH_LISTENERS : 0);
	return filter_install(net_gofer_filter[features], 0);
}
