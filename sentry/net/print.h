/* The text of the files in /proc/net. */
#pragma once

#include "base/text.h"

struct net_namespace;

struct net_file {
	const char *name;
	/* Ids are shown as task_current() sees them. */
	void (*print)(struct net_namespace *net, struct text *out);
};

#define NET_FILE_COUNT 11
extern const struct net_file net_files[NET_FILE_COUNT];
