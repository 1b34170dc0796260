/*
 * What a region maps, unless it is private zeros: a host descriptor, and an identity by which futexes in
 * different address spaces meet. A file's `map` operation returns one. The Sentry itself never maps it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/owned.h"

struct memory_object;

/* Every member may be NULL. */
struct memory_object_operations {
	/* The last reference has gone: close the descriptor and free the object. Must not block. */
	void (*release)(struct memory_object *object);
	/* A region began or ceased to map the object, and the counts below say so. Must not block. */
	void (*regions_changed)(struct memory_object *object, int change);
	/* msync(MS_SYNC). May block. */
	int (*sync)(struct memory_object *object, uint64_t offset, uint64_t length);
};

/* Objects with the same identity have the same pages. */
struct memory_identity {
	uint64_t device;
	uint64_t inode;
};

struct memory_object {
	uint64_t references;
	const struct memory_object_operations *operations;
	int host_fd; /* open for writing if a shared region may write */
	struct memory_identity identity;
	/*
	 * Set by the owner: new shared regions can never be made writable (F_SEAL_WRITE,
	 * F_SEAL_FUTURE_WRITE).
	 */
	bool write_sealed;

	bool is_overdrawn; /* see sentry/limits/mapped_file.h */

	/* Kept by mm. */
	uint64_t region_count;
	uint64_t writable_region_count; /* shared regions that are or could be made writable */
};

/* Starts an object that its owner has embedded in a struct of its own, with one reference. */
void memory_object_init(struct memory_object *object, const struct memory_object_operations *operations,
                        int host_fd, struct memory_identity identity);

/* An identity that no file and no other object has. */
struct memory_identity memory_identity_new(void);

/* Takes over `host_fd`, and closes it at the end or on failure. */
MUST_CHECK int memory_object_from_host_fd(int host_fd, struct memory_identity identity,
                                          struct memory_object **out);

/* A new memfd of zeros with a new identity. Its pages are not charged: that is the caller's to do. */
MUST_CHECK int memory_object_new(uint64_t size_bytes, struct memory_object **out);

/* The same, with `size_bytes` charged to the memory limit for as long as the object lives. */
MUST_CHECK int memory_object_new_charged(uint64_t size_bytes, struct memory_object **out);

struct memory_object *memory_object_ref(struct memory_object *object);
void memory_object_unref(struct memory_object *object);
DEFINE_OWNED(memory_object, memory_object_unref)
