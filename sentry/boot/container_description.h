/*
 * The description of a container: a root, the namespaces around it, and one file Gofer. All zeros but for the
 * mounts is the container of `sentry run`. The decoder distrusts its input.
 */
#pragma once

#include "sentry/boot/limits.h"
#include "sentry/boot/string_list.h"

#define DESCRIPTION_MAX_MOUNTS 256
#define CONTAINER_MAX_DEVICES 1024
#define CONTAINER_MAX_ID_BYTES 1024

enum mount_kind {
	MOUNT_SHARED,  /* a host folder or file */
	MOUNT_OVERLAY, /* the same, beneath a layer in memory that takes the writes */
	MOUNT_STAGED,  /* the same, beneath a layer on disk */
	MOUNT_TMPFS,
	MOUNT_PROC,
	MOUNT_SYS,
	MOUNT_DEV, /* a tmpfs with the standard devices and links in it; only at /dev */
	MOUNT_DEVPTS,
	MOUNT_MQUEUE,
	MOUNT_CGROUP,  /* the container's own limits, as cgroup files */
	MOUNT_SYMLINK, /* not a mount, but a link that stands in for one */
	MOUNT_KIND_COUNT,
};

struct mount_description {
	enum mount_kind kind;
	const char *destination; /* absolute; symbolic links in it are followed within the container's root */
	const char *host_path;   /* stays in the launcher: it is not in the wire form */
	const char *layer_path;  /* where a stage keeps its changes; it too stays in the launcher */
	const char *link_target;
	/* But for MOUNT_SHARED, it takes effect once all is mounted, so mount points can be made in it. */
	bool read_only;
	/* A system folder: it shows only what any user of the host may read, and rarely changes. */
	bool system;
	bool copies_up; /* a tmpfs starts with a copy of what it covers */
	uint32_t flags; /* LX_MS_NOSUID, NODEV, NOEXEC, NOSYMFOLLOW and the like, beyond the kind's own */
	const char *options; /* of a tmpfs or devpts, as mount(2) takes them; or NULL, and then: */
	uint32_t mode;       /* of a tmpfs's root, as is the owner */
	uint32_t user_id;
	uint32_t group_id;
};

/* The Gofer's roots are these mounts, in order. A staged one has two: its folder, then its layer. */
static inline bool mount_is_from_host(const struct mount_description *mount)
{
	return mount->kind == MOUNT_SHARED || mount->kind == MOUNT_OVERLAY || mount->kind == MOUNT_STAGED;
}

/* A name for one of the Sentry's own devices, or a FIFO. Any other number fails with ENXIO when opened. */
struct device_description {
	const char *path;
	uint32_t mode; /* with its type */
	uint32_t major;
	uint32_t minor;
	uint32_t user_id;
	uint32_t group_id;
};

/* Arrays are on the heap. */
struct container_description {
	const char *id;       /* unique in its sandbox; NULL is "" */
	const char *hostname; /* NULL leaves it as it is, as for the next */
	const char *domainname;

	struct mount_description *mounts; /* the first is the root, and each comes after those above it */
	uint32_t mount_count;
	struct device_description *devices;
	uint32_t device_count;
	struct string_list sysctls;         /* "kernel.shmmax=1", written to the container's /proc/sys */
	struct string_list read_only_paths; /* of these and the next, those that do not exist are skipped */
	struct string_list masked_paths;

	/*
	 * Which of LX_CLONE_NEWPID, NEWIPC, NEWUTS and NEWNET it has to itself. It shares the other kinds
	 * with the sandbox's first container. With its own PID namespace, its first process is PID 1 there.
	 */
	uint64_t own_namespaces;
	const char *pid_namespace_of; /* the id of a container to share that with instead; or NULL */

	struct limits limits; /* within the sandbox's; they are read only if it is from an engine */
	bool has_nursery;     /* see attach_options.place; its first process must await its start */

	/*
	 * A container engine prepared the root. Host files then keep their owners, instead of the caller's
	 * belonging to the first process's user, and the host name is not added to /etc/hosts.
	 */
	bool is_from_engine;
	bool denies_fuse; /* /dev/fuse cannot be opened */
};

void container_description_encode(const struct container_description *container, struct writer *writer);
/* Fills in zeros. Strings point into the input. The caller cleans up, even after a failure. */
MUST_CHECK int container_description_decode(struct reader *reader, struct container_description *container);
/* Frees the arrays, but not the strings. */
void container_description_cleanup(struct container_description *container);
