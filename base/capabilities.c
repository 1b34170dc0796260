#include "base/capabilities.h"

#include "base/host.h"

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

uint32_t host_capabilities_held(void)
{
	struct capabilities capabilities = {.header = {.version = _LINUX_CAPABILITY_VERSION_3}};
	if (host_call(SYS_capget, &capabilities.header, capabilities.sets) < 0)
		return 0;
	return capabilities.sets[0].effective;
}

int host_capabilities_keep(uint32_t wanted)
{
	const uint32_t kept = wanted & host_capabilities_held();
	const struct capabilities capabilities = {.header = {.version = _LINUX_CAPABILITY_VERSION_3},
	                                          .sets = {{.effective = kept, .permitted = kept}}};
	return host_call(SYS_capset, &capabilities.header, capabilities.sets);
}
