/*
 * A bundle's config.json, read and checked. It is distrusted. Nothing here looks at the host, and every
 * failure is explained in a line that names the field. Strings and arrays belong to the document.
 */
#pragma once

#include "runsc-compat/spec/field.h"
#include "runsc-compat/spec/hooks.h"
#include "runsc-compat/spec/mounts.h"
#include "runsc-compat/spec/process.h"
#include "runsc-compat/spec/resources.h"

#define SPEC_VERSION "1.2.0"
#define SPEC_FILE "config.json"
#define HOSTNAME_MAX_BYTES 64
#define ID_MAP_MAX_RANGES 340

enum namespace_kind {
	NAMESPACE_CGROUP,
	NAMESPACE_IPC,
	NAMESPACE_MOUNT,
	NAMESPACE_NETWORK,
	NAMESPACE_PID,
	NAMESPACE_TIME,
	NAMESPACE_USER,
	NAMESPACE_UTS,
	NAMESPACE_KIND_COUNT,
};

extern const char *const namespace_names[NAMESPACE_KIND_COUNT];

struct namespace_spec {
	bool is_listed;   /* if not, the spec asks for the host's */
	const char *path; /* one to join, or NULL for a new one */
};

static inline bool namespace_is_new(const struct namespace_spec *namespace)
{
	return namespace->is_listed && !namespace->path;
}

struct id_range {
	uint32_t container_id;
	uint32_t host_id;
	uint32_t size;
};

struct id_map {
	struct id_range *items;
	uint32_t count;
};

struct device_list {
	struct device_description *items;
	uint32_t count;
};

struct spec {
	const char *root_path; /* it may be relative to the bundle */
	bool root_is_read_only;
	const char *hostname;
	const char *domainname;
	struct process_spec process;
	struct mount_list mounts;
	struct hook_list hooks[HOOK_KIND_COUNT];
	struct pair_list annotations;

	struct namespace_spec namespaces[NAMESPACE_KIND_COUNT];
	struct id_map user_map;
	struct id_map group_map;
	struct device_list devices;
	struct pair_list sysctls;
	struct string_list masked_paths;
	struct string_list read_only_paths;
	const char *cgroups_path; /* "" if there is none */
	struct resources resources;
};

/* Reads all but the seccomp profile, which is slower. */
MUST_CHECK int spec_read(struct document *document, struct spec *out);

/* Reads only what a command on an existing container needs, and warns of nothing. */
MUST_CHECK int spec_read_hooks(struct document *document, struct hook_list hooks[HOOK_KIND_COUNT]);
MUST_CHECK int spec_read_annotations(struct document *document, struct pair_list *out);

static inline bool sysctl_is_network(const char *key)
{
	return key[0] == 'n' && key[1] == 'e' && key[2] == 't' && (key[3] == '.' || key[3] == '/');
}
