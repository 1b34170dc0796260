/*
 * The global flags: runc's, runsc's and our own. They are the operator's, from the command line and a file.
 */
#pragma once

#include "gofer/rpc/network_settings.h"
#include "launcher/string_pool.h"
#include "platform/platform.h"
#include "runsc-compat/cli/flags.h"

#define RUNTIME_NAME "sentry-runsc"
#define RUNTIME_CONFIG_PATH "/etc/sentry/runsc.conf"

enum runtime_network {
	RUNTIME_NETWORK_SANDBOX,
	RUNTIME_NETWORK_HOST,
	RUNTIME_NETWORK_NONE,
};

enum runtime_overlay {
	OVERLAY_NONE,
	OVERLAY_ROOT,
	OVERLAY_ALL,
};

struct runtime {
	const char *root; /* the state folder; absolute */
	bool root_is_default;
	bool uses_systemd;
	bool ignores_cgroups;
	bool is_rootless; /* a container without limits may go without a cgroup */
	bool shows_version;

	enum platform_kind platform;
	enum runtime_network network;
	enum runtime_overlay overlay;
	bool traces_syscalls;
	bool debug;
	bool shares_sockets;
	struct network_list allowed;
	const char *resolver_file; /* NULL for the host's */

	struct string_pool pool;
};

/* Takes the words before the command, and returns how many those were, or FLAGS_HELP. Opens the log. */
MUST_CHECK int runtime_parse(struct runtime *runtime, char *const *words);
void runtime_print_help(void);
void runtime_cleanup(struct runtime *runtime);

/* The flags that restrict the network, as one text to compare; "" if there are none. */
const char *runtime_network_rules(const struct runtime *runtime, struct string_pool *pool);

/* `path` made absolute from the working folder. */
const char *runtime_absolute(struct runtime *runtime, const char *path);
