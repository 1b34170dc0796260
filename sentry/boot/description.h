/*
 * The one description of a sandbox. A front end fills it in, the launcher starts it, and the Sentry boots
 * from its wire form. The decoder distrusts its input.
 */
#pragma once

#include "base/bytes.h"
#include "base/owned.h"
#include "gofer/rpc/guard.h"
#include "gofer/rpc/network_settings.h"
#include "platform/platform.h"
#include "sentry/boot/container_description.h"
#include "sentry/boot/host_facts.h"
#include "sentry/boot/process_description.h"
#include "sentry/boot/seed_file.h"

#define DESCRIPTION_MAX_BYTES (8 << 20)

struct description {
	enum platform_kind platform;
	bool trace_syscalls;
	bool verbose;
	bool no_rewrite;
	struct limits limits;
	struct network_settings network;
	struct string_list denied_programs; /* globs; see sentry/security/denied_programs.h */
	struct seed_file_list seed_files;

	struct container_description container; /* the first, as is the process */
	struct process_description process;

	/* These stay in the launcher: they are not in the wire form. */
	struct guard_settings guard;
	struct secret_settings *secrets; /* NULL if there are none */

	/* The launcher fills this in as it starts the sandbox. */
	struct host_facts host;
};

void description_encode(const struct description *description, struct writer *writer);
/* Strings point into `wire`. The arrays are on the heap. */
MUST_CHECK int description_decode(struct bytes wire, struct description *out);
/*
 * The same for just the container and the process, which is all that a client adds to a sandbox. The first
 * returns a memfd.
 */
MUST_CHECK int description_store_guest(const struct description *description);
MUST_CHECK int description_decode_guest(struct bytes wire, struct description *out);
/* Frees the arrays, but not the strings. */
void description_cleanup(struct description *description);
