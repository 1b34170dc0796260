/* The state of the file Gofer, and its loop. Everything that arrives on the socket is distrusted. */
#pragma once

#include "base/audit.h"
#include "base/containers.h"
#include "base/host.h"
#include "gofer/fs/channel.h"
#include "gofer/fs/quota.h"
#include "gofer/rpc/reply.h"
#include "gofer/rpc/start.h"
#include "gofer/rules/linked.h"
#include "gofer/rules/place.h"

#define WATCH_BUCKETS 1024
#define MAX_PINNED_FOLDERS 4096
/* The oldest is forgotten, and then counts as one of the host's. */
#define MAX_MADE_REPOSITORIES 1024
#define MAX_LAYER_TEMPORARIES 16
/* A socket pair of the Gofer's own; see watches_abandon. They take the place of stdin and stdout. */
#define ABANDON_SENDER_FD 0
#define ABANDON_RECEIVER_FD 1

/* The variants of the Gofer's filter. */
#define GOFER_WITH_DISK_LIMIT 1U
#define GOFER_WITH_TRUE_OWNERS 2U

struct identity {
	uint64_t device;
	uint64_t inode;
};

/* What a handle stands for. */
struct node {
	bool in_use;
	/* On a filesystem through which the host's kernel is controlled: it shows nothing. */
	bool opaque;
	bool is_open_for_writing; /* under --disk alone; `fd` is then no O_PATH one */
	enum gofer_access access;
	int fd;        /* O_PATH */
	int watch;     /* an inotify watch descriptor, or 0 */
	uint32_t type; /* S_IFMT bits */
	uint32_t root;
	uint32_t depth; /* below the root, when last measured */
	uint64_t device;
	uint64_t inode;
	LIST_ENTRY(node) watch_link;
	struct place place;
};

struct server {
	uint32_t user; /* on the host */
	uint32_t group;
	/* Set if so, in which case id 0 is the Gofer's own and no other is mapped. */
	bool in_user_namespace;
	bool has_protected_root;
	/* The folders above protected roots. Renaming one would free a root's path for other contents. */
	struct identity pinned_folders[MAX_PINNED_FOLDERS];
	uint32_t pinned_count;
	int inotify_fd; /* -1 until the first watch */
	bool inotify_shared;
	bool can_abandon;
	/* Each root is the top of a mount of its own. */
	bool roots_detached;
	uint32_t root_count;
	uint32_t handle_count;
	LIST_HEAD(watch_bucket, node) watched[WATCH_BUCKETS];
	uint64_t root_mounts[GOFER_MAX_ROOTS]; /* the host's mount ids, or 0 until needed */
	struct root {
		const char *path; /* as the rules and the audit log know it */
		bool is_layer;
		bool is_in_use; /* as the audit log has been told */
	} roots[GOFER_MAX_ROOTS];

	bool has_true_owners;
	struct audit_log log;
	struct audit_log kernel_log;
	struct quota quota;
	struct linked_files linked_files;
	uint64_t made_count;
	struct made_repository {
		struct identity identity;
		struct gofer_time birth_time; /* the host may give a removed folder's number to another */
	} made_repositories[MAX_MADE_REPOSITORIES];
	/* The newest handles of files that were made in a layer under a reserved name. */
	uint64_t temporary_count;
	uint32_t temporaries[MAX_LAYER_TEMPORARIES];
	struct rules rules;

	struct node nodes[GOFER_MAX_HANDLES];
};

/* One request being served. */
struct call {
	struct server *server;
	const struct gofer_request *request;
	struct node *node; /* that of the request's handle, already checked to lie within its root */
	struct writer reply;
	struct host_fd attached;
};

/* Greets, then serves until the socket closes, which is success. */
MUST_CHECK int server_run(struct server *server, struct channel *channel);
