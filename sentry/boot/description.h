/*
 * The one description of a sandbox. A front end fills it in, the launcher starts it, and the Sentry boots
 * from its wire form. The decoder distrusts its input.
 */
#pragma once

#include "base/bytes.h"
#include "base/owned.h"
#include "platform/platform.h"
#include "sentry/boot/host_facts.h"

#define DESCRIPTION_MAX_BYTES (8 << 20)
#define DESCRIPTION_MAX_MOUNTS 256
#define STDIO_COUNT 3

enum mount_kind {
	MOUNT_SHARED,  /* a host folder or file */
	MOUNT_OVERLAY, /* the same, beneath a layer in memory that takes the writes */
	MOUNT_TMPFS,
	MOUNT_PROC,
	MOUNT_SYS,
	MOUNT_DEV,
	MOUNT_DEVPTS,
	MOUNT_MQUEUE,
	MOUNT_SYMLINK, /* not a mount, but a link that stands in for one */
	MOUNT_KIND_COUNT,
};

struct mount_description {
	enum mount_kind kind;
	const char *destination; /* absolute */
	const char *host_path;   /* stays in the launcher: it is not in the wire form */
	const char *link_target;
	bool read_only;
	bool system; /* a system folder: it shows only what any user of the host may read, and rarely changes
	              */
	uint32_t mode; /* of a tmpfs's root, as is the owner */
	uint32_t user_id;
	uint32_t group_id;
};

/* The Gofer's roots are these mounts, in order. */
static inline bool mount_is_from_host(const struct mount_description *mount)
{
	return mount->kind == MOUNT_SHARED || mount->kind == MOUNT_OVERLAY;
}

enum stream_kind {
	STREAM_CLOSED,
	STREAM_FILE,     /* the caller's own descriptor of a regular file, or of a device such as /dev/null */
	STREAM_PIPE,     /* a non-blocking descriptor of a pipe */
	STREAM_RELAYED,  /* read through the launcher, and written through a non-blocking descriptor */
	STREAM_TERMINAL, /* the same, and the launcher also relays its settings */
	STREAM_KIND_COUNT,
};

struct stream_description {
	enum stream_kind kind;
	bool readable;
	bool writable;
	bool appends;
	uint8_t same_as; /* the first stream that is the same host file, opened in the same way; else its own
	                    number */
};

/* `strings` ends with a NULL, which is not counted. */
struct string_list {
	const char **strings;
	uint32_t count;
};

struct description {
	enum platform_kind platform;
	bool trace_syscalls;
	bool verbose;
	bool no_rewrite;
	const char *hostname;
	uint64_t memory_limit_bytes; /* of the Sentry itself, files in memory included; 0 for the default */

	struct mount_description *mounts; /* the first is the root, and each comes after those above it */
	uint32_t mount_count;

	struct string_list arguments; /* the first is looked up in the environment's PATH */
	struct string_list environment;
	const char *working_folder;
	uint32_t user_id;
	uint32_t group_id;

	/* The launcher fills these in as it starts the sandbox. */
	struct stream_description streams[STDIO_COUNT];
	struct host_facts host;
};

void description_encode(const struct description *description, struct writer *writer);
/* Strings point into `wire`. The arrays are on the heap. */
MUST_CHECK int description_decode(struct bytes wire, struct description *out);
/* Frees the arrays, but not the strings. */
void description_cleanup(struct description *description);
