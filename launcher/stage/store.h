/*
 * A stage's folder, $XDG_STATE_HOME/sentry/stages/NAME. Names come from the caller. Failures are explained on
 * stderr.
 *
 *   record    launcher/stage/record.h
 *   layer-N/  the changes of generation N, each under its absolute path on the host; gofer/rpc/layer.h
 *   plan-N/   how generation N is applied and undone; launcher/stage/plan.h
 *   home/     the staged home folder
 *
 * A workload reaches only folders within `layer-N`, and `home`. Whatever the record does not name is litter.
 */
#pragma once

#include "launcher/stage/disk.h"
#include "launcher/stage/record.h"
#include "launcher/string_pool.h"

#define STAGE_MAX_NAME_BYTES 64
#define STAGE_NAME_ADVICE "use up to 64 letters, digits, '.', '_' and '-', and start with neither '.' nor '-'"
#define STORE_RECORD_NAME "record"
#define STORE_HOME_NAME "home"

enum store_access {
	STORE_READ, /* takes no lock */
	STORE_LOCK,
	STORE_CREATE,  /* locks it too */
	STORE_DISCARD, /* locks it, and takes one that is damaged for an empty one */
};

struct store {
	const char *name;
	const char *path;
	struct host_fd folder; /* holds the lock */
	struct host_fd layer;  /* of the record's generation */
	struct host_fd host;   /* the host's "/" */
	struct stage_record record;
	struct disk_bytes stored; /* what the record's strings point into */
	struct string_pool pool;
};

struct store_name {
	char text[sizeof "layer-4294967295"];
};

struct store_name store_layer_name(uint32_t generation);
struct store_name store_plan_name(uint32_t generation);

bool store_name_is_valid(const char *name);
/* $XDG_STATE_HOME/sentry, free of links as far as it exists. NULL, silently, if the caller has no home. */
const char *store_state_path(struct string_pool *pool);

MUST_CHECK int store_open(const char *name, enum store_access access, struct store **out);
void store_free(struct store *store);
DEFINE_OWNED(store, store_free)

MUST_CHECK int store_save(struct store *store);
/* Opens the layer of the record's generation, which is made if it is missing. */
MUST_CHECK int store_open_layer(struct store *store);
void store_remove_litter(struct store *store);
MUST_CHECK int store_remove(struct store *store);
/* Fails if an apply or an undo was cut short. */
MUST_CHECK int store_check_whole(const struct store *store);
