/*
 * User namespaces, and the translation between the ids that a workload sees and the kernel-wide ids that are
 * stored. In the first namespace the two are equal. The text of an id map is distrusted.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "sentry/namespace/namespace.h"

struct cred;

/* Kernel-wide ids. */
typedef uint32_t user_id;
typedef uint32_t group_id;

#define ID_INVALID UINT32_MAX
/* What is shown of an id that has no mapping. */
#define ID_OVERFLOW 65534U

enum id_kind {
	ID_USER,
	ID_GROUP,
	ID_KINDS,
};

struct id_extent {
	uint32_t inside;
	uint32_t kernel_wide;
	uint32_t count;
};

/* Written at most once. */
struct id_map {
	struct id_extent *extents;
	uint32_t length;
};

struct user_namespace {
	struct namespace namespace; /* its owner is the parent */
	uint32_t level;
	user_id creator;
	struct id_map maps[ID_KINDS];
	bool setgroups_denied;
	bool creator_had_setfcap;
};

/* A child of the creator's namespace; with NULL, the sandbox's first. */
MUST_CHECK int user_namespace_new(const struct cred *creator, struct user_namespace **out);
struct user_namespace *user_namespace_ref(struct user_namespace *namespace);
void user_namespace_unref(struct user_namespace *namespace);
DEFINE_OWNED(user_namespace, user_namespace_unref)

/* Whether `namespace` is `ancestor`, or lies below it. */
bool user_namespace_is_within(const struct user_namespace *namespace, const struct user_namespace *ancestor);

/* Each gives ID_INVALID if there is no mapping, as for (uint32_t)-1. */
uint32_t id_to_kernel(const struct user_namespace *namespace, enum id_kind kind, uint32_t inside);
uint32_t id_from_kernel(const struct user_namespace *namespace, enum id_kind kind, uint32_t kernel_wide);

/* /proc/PID/{uid_map,gid_map,setgroups}. `opener` opened the file; `writer` writes it, at offset 0. */
void id_map_print(const struct user_namespace *namespace, enum id_kind kind, const struct cred *opener,
                  struct text *out);
MUST_CHECK int id_map_write(struct user_namespace *namespace, enum id_kind kind, const struct cred *opener,
                            const struct cred *writer, struct bytes text);
MUST_CHECK int user_namespace_write_setgroups(struct user_namespace *namespace, const struct cred *opener,
                                              struct bytes text);
