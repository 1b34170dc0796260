/*
 * The rules of gofer/rules/, applied to requests. Each check records what it refuses. In a stage's layer they
 * only spare the workload a surprise: what reaches the host from there is judged again by `sentry apply`.
 */
#pragma once

#include "gofer/fs/server.h"

/* Before confinement: compiles the rules, and finds the other names' inodes. Exits on failure. */
void guard_start(struct server *server, const struct guard_settings *settings);
/* Then, once all roots are open. Exits if one is hidden. */
void guard_place_roots(struct server *server);

/* Of a name, whether or not a file has it. */
struct place guard_place(const struct server *server, const struct node *directory, const char *name);
/* Adds what the rules know of this very file, by whatever name it is reached. */
void guard_identify(const struct server *server, const struct gofer_attributes *attributes,
                    struct place *place);
/* Notes that the sandbox has made the handle's file. `name` may be NULL. */
void guard_file_made(struct server *server, uint32_t handle, const char *name);

/* For ACT_WRITE, ACT_LABEL and ACT_LEAVE. */
MUST_CHECK int guard_check_node(struct server *server, const struct node *node, enum act act);
/* For ACT_MAKE and ACT_ARRIVE, of a file with this mode. */
MUST_CHECK int guard_check_name(struct server *server, const struct node *directory, const char *name,
                                enum act act, uint32_t mode);
MUST_CHECK int guard_check_removal(struct server *server, const struct node *directory, const char *name);

struct entry_name {
	const struct node *directory;
	const char *name;
};

/* Returns whether the file was replaced by a checked copy, which no descriptor of the Sentry's can change. */
MUST_CHECK int guard_prepare_rename(struct server *server, struct entry_name from, struct entry_name to,
                                    bool exchanges);

/* A file that enters a layer from a temporary name takes the place of its real one. */
void guard_finish_rename(struct server *server, struct entry_name from, struct entry_name to);

/* Returns a descriptor of a copy of the file that `fd` has open, without its credentials. */
MUST_CHECK int guard_masked_copy(int fd);
