#include "launcher/check/report.h"

#include <string.h>

#include "base/containers.h"

/* A check makes no stage, so its mounts are not yet staged ones. */
static bool stage_is_asked_for(const struct request *request)
{
	for (uint32_t i = 0; i < request->uses.count; i++)
		if (strcmp(request->uses.each[i].option->name, "stage") == 0)
			return true;
	return false;
}

const char *report_mount_access(const struct request *request, const struct mount_description *mount)
{
	switch (mount->kind) {
	case MOUNT_SHARED:
		if (mount->read_only)
			return "ro";
		return stage_is_asked_for(request) ? "staged" : "rw";
	case MOUNT_OVERLAY:
		return mount->system ? "system" : "overlay";
	case MOUNT_TMPFS:
		return "tmpfs";
	default:
		return NULL;
	}
}

const char *report_network_mode(const struct network_settings *network)
{
	if (!network_has_gofer(network))
		return "none";
	return network->mode == NETWORK_ALLOWLIST ? "allowlist" : "open";
}

bool report_shows_effect(const struct option *option)
{
	static const char *const names[] = {"policy", "ro",      "rw",  "overlay", "tmpfs",
	                                    "rootfs", "workdir", "env", "user",    "network",
	                                    "allow",  "memory",  "pids"};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(option->name, names[i]) == 0)
			return true;
	return false;
}
