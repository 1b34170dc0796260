/* A NUMA policy. There is one node, so a policy is only checked, kept and reported. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is the default. */
struct memory_policy {
	uint16_t mode; /* with its flags */
	bool has_node;
};
