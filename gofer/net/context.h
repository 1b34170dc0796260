/* What the network Gofer is told at its start. None of it changes afterwards. */
#pragma once

#include "gofer/net/rules/access.h"
#include "gofer/net/rules/proxy.h"

struct context {
	struct network_settings settings;
	struct access access;
	struct proxy proxy; /* if the settings have one */
};

extern struct context context;

static inline bool context_is_container(void)
{
	return context.settings.mode == NETWORK_CONTAINER;
}

/* Reads the launcher's memfd: the audit log's run, then the settings. */
MUST_CHECK int context_load(int fd);
