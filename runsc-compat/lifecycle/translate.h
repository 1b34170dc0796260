/*
 * Turns a spec into a sandbox's description, by the operator's flags and by what its paths are on the host.
 */
#pragma once

#include "runsc-compat/cli/runtime.h"
#include "runsc-compat/spec/spec.h"

/* Rules as for --allow, with commas between. */
#define ALLOW_ANNOTATION "dev.sentry.allow"

struct translation {
	const struct runtime *runtime;
	struct document *document; /* the spec's; it owns whatever is made */
	const struct spec *spec;
	const char *id;
	const char *bundle;
	bool joins_sandbox;
	uint64_t
	        shared_namespaces; /* LX_CLONE_ flags: those that it has in common with the first container */
	const char *pid_namespace_of;
	bool is_engineless; /* for `do` */
};

/* Each explains a failure. The description must not be cleaned up. */
MUST_CHECK int translate(const struct translation *translation, struct description *description);
/* A part of that: the root, the mounts, and the devices, masks and sockets that binds turn out to be. */
MUST_CHECK int translate_mounts(const struct translation *translation, struct description *description);

/*
 * What the Sentry itself counts and shows. Zero is not set, and the greatest value of its type is no limit.
 */
struct limits translate_limits(const struct resources *resources);
