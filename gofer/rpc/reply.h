/*
 * What the file Gofer sends. The Sentry distrusts it: every decoder fails with -EBADMSG on what is malformed.
 *
 *   greeting  sent unasked, once: struct gofer_greeting | for each root, u8 enum gofer_access | attributes.
 *             A descriptor with it is the listener of baton.h
 *   walk      for each step, i32 zero or negative errno | on success, attributes | for a symlink, its target,
 *             which is empty if it could not be read
 *   page      for each entry, name | attributes; then an empty string | u64 next_offset | bool last_page |
 *             bool whether a hidden name was left out whose lookup the Gofer would record
 *   watch     i32 inotify watch descriptor | bool whether the filesystem reports every change
 *
 * Structs are sent member by member, in order.
 */
#pragma once

#include "gofer/rpc/request.h"

enum gofer_trait {
	GOFER_KEEPS_LOG = 1 << 0,
	GOFER_LIMITS_DISK = 1 << 1,
	GOFER_HAS_TRUE_OWNERS = 1 << 2,
};

struct gofer_greeting {
	uint32_t version;
	uint32_t user; /* the Gofer's own ids on the host */
	uint32_t group;
	uint32_t handle_count;
	uint32_t root_count;
	uint32_t traits;
};

/* In a page, an entry that could not be examined has only `inode` and the type in `mode`, and no links. */
struct gofer_attributes {
	uint64_t device;
	uint64_t inode;
	uint64_t size_bytes;
	uint64_t blocks; /* of 512 bytes */
	uint32_t mode;
	uint32_t link_count;
	uint32_t user;
	uint32_t group;
	struct gofer_time access_time;
	struct gofer_time modify_time;
	struct gofer_time change_time;
	struct gofer_time birth_time; /* zero where the host does not know it */
};

struct gofer_usage {
	uint64_t block_bytes;
	uint64_t blocks;
	uint64_t free_blocks;
	uint64_t available_blocks;
	uint64_t files;
	uint64_t free_files;
};

/* Reads zero or a negative errno. Unlike a decoder's own failure, it goes to `out`. */
MUST_CHECK int gofer_status_decode(struct reader *reader, int32_t *out);

void gofer_greeting_encode(struct writer *writer, const struct gofer_greeting *greeting);
/* Fails with -EPROTONOSUPPORT for another version. */
MUST_CHECK int gofer_greeting_decode(struct reader *reader, struct gofer_greeting *out);

void gofer_attributes_encode(struct writer *writer, const struct gofer_attributes *attributes);
MUST_CHECK int gofer_attributes_decode(struct reader *reader, struct gofer_attributes *out);

void gofer_usage_encode(struct writer *writer, const struct gofer_usage *usage);
MUST_CHECK int gofer_usage_decode(struct reader *reader, struct gofer_usage *out);
