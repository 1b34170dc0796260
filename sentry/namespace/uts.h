/* UTS namespaces: the host name and the domain name, and the constants that uname reports beside them. */
#pragma once

#include "base/bytes.h"
#include "sentry/namespace/namespace.h"

#define UTS_SYSTEM_NAME "Linux"
#define UTS_RELEASE "6.12.0-sentry"
#define UTS_VERSION "#1 SMP sentry"
#define UTS_NAME_MAX 64

struct uts_namespace {
	struct namespace namespace;
	char host_name[UTS_NAME_MAX + 1];
	char domain_name[UTS_NAME_MAX + 1];
};

/* Copies the names of `original`. With NULL, the host is called "sentry". */
MUST_CHECK int uts_namespace_new(struct user_namespace *owner, const struct uts_namespace *original,
                                 struct uts_namespace **out);

/* Sets one of the two names. -EINVAL if `value` is too long. */
MUST_CHECK int uts_name_set(char name[UTS_NAME_MAX + 1], struct bytes value);
