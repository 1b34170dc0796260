/*
 * The `hooks` of a config.json, which is distrusted as input. What they name is run with the runtime's
 * rights.
 */
#pragma once

#include "runsc-compat/spec/field.h"

/* In the order in which they run. */
enum hook_kind {
	HOOK_PRESTART,
	HOOK_CREATE_RUNTIME,
	HOOK_CREATE_CONTAINER,
	HOOK_START_CONTAINER,
	HOOK_POSTSTART,
	HOOK_POSTSTOP,
	HOOK_KIND_COUNT,
};

extern const char *const hook_names[HOOK_KIND_COUNT];

struct hook {
	const char *path;
	struct string_list arguments; /* it may be empty */
	struct string_list environment;
	uint32_t timeout_s; /* 0 for none */
};

struct hook_list {
	struct hook *items;
	uint32_t count;
};

MUST_CHECK int hooks_read(const struct field *field, struct hook_list hooks[HOOK_KIND_COUNT]);
