/*
 * AppArmor profiles and SELinux labels. They govern a process's calls to the host, of which a workload makes
 * none, so they are not applied. An engine's default is accepted, since the sandbox is stricter. Any other
 * may hold a rule that its author relies on, and is refused.
 */
#pragma once

#include "runsc-compat/spec/field.h"

/* The operator's word that every label may go unapplied. */
extern bool labels_are_ignored;

/* Each explains a refusal, under the name of `field`. */
MUST_CHECK int apparmor_profile_check(const struct field *field, const char *profile);
MUST_CHECK int selinux_label_check(const struct field *field, const char *label);

/* Notes in the debug log that the member is not applied. */
MUST_CHECK int label_note(const struct field *object, const char *key);
