/* The ways in which a task changes its own credentials. Ids and capability sets are distrusted. */
#pragma once

#include "sentry/security/cred.h"

/* Ids are as the task sees them. Where Linux allows it, -1 leaves an id as it is. */
MUST_CHECK int ids_set_all(struct task *task, enum id_kind kind, uint32_t id);
MUST_CHECK int ids_set_real_effective(struct task *task, enum id_kind kind, uint32_t real,
                                      uint32_t effective);
MUST_CHECK int ids_set_real_effective_saved(struct task *task, enum id_kind kind, uint32_t real,
                                            uint32_t effective, uint32_t saved);
MUST_CHECK int ids_set_filesystem(struct task *task, enum id_kind kind, uint32_t id);

/* Takes the effective, permitted and inheritable sets of `wanted`. */
MUST_CHECK int capabilities_set(struct task *task, struct capability_sets wanted);
MUST_CHECK int capabilities_drop_bounding(struct task *task, uint64_t capability);
MUST_CHECK int capabilities_set_ambient(struct task *task, uint64_t ambient);
MUST_CHECK int secure_bits_set(struct task *task, uint64_t bits);
MUST_CHECK int secure_bits_keep_capabilities(struct task *task, bool keep);

/* A copy that lives in `namespace` and has every capability there. */
MUST_CHECK int cred_enter_namespace(const struct cred *cred, struct user_namespace *namespace,
                                    struct cred **out);
