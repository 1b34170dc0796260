/* Editing a set of namespaces that no task has yet. */
#pragma once

#include "abi/process.h"
#include "sentry/namespace/namespace.h"

/* The flags for what a set holds: every kind of namespace but the user's. */
#define NAMESPACE_SET_FLAGS                                                                                  \
	(LX_CLONE_NEWNS | LX_CLONE_NEWPID | LX_CLONE_NEWUTS | LX_CLONE_NEWIPC | LX_CLONE_NEWNET)

MUST_CHECK int namespace_set_copy(const struct namespace_set *original, struct namespace_set **out);
/* Replaces the member of that kind with a new reference to `namespace`. */
void namespace_set_put(struct namespace_set *set, struct namespace *namespace);
