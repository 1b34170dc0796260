/* What this host offers a sandbox, found by trying each thing as the caller. */
#pragma once

#include "launcher/string_pool.h"

#define OFFERED_PLATFORM_COUNT 3

struct platform_offer {
	const char *name;
	const char *obstacle; /* NULL if a sandbox ran on it */
};

struct offers {
	struct platform_offer platforms[OFFERED_PLATFORM_COUNT];
	const char *default_platform; /* NULL if a sandbox does not start unless one is named */
	int landlock_abi;             /* 0 if there is no Landlock */
	bool has_pid_namespace;
	bool has_empty_root; /* with mount, network, IPC and UTS namespaces */
	int cgroup_version;  /* 0 if none is mounted */
	bool cgroup_is_writable;
	const char *kernel_release;
};

void offers_probe(struct string_pool *pool, struct offers *offers);
