/* The `mounts` of a config.json, which are distrusted. */
#pragma once

#include "runsc-compat/spec/field.h"

/* A bind is MOUNT_SHARED, with its source as the spec has it. */
struct mount_list {
	struct mount_description *items;
	uint32_t count;
};

MUST_CHECK int mount_list_read(const struct field *top, struct mount_list *out);

/* The options that are understood, for `features`. NULL past the last. */
const char *mount_option_name(size_t index);
