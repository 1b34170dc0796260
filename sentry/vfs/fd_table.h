/* Descriptor tables. Descriptor numbers are distrusted. Nothing here blocks. */
#pragma once

#include "sentry/vfs/file.h"

/* Linux's fs.nr_open: the ceiling of RLIMIT_NOFILE. */
#define FD_TABLE_MAX_DESCRIPTORS (1 << 20)

/* What CLONE_FILES shares. It is also the owner of POSIX locks. */
struct fd_table {
	uint32_t references;
	uint32_t capacity;   /* a multiple of 64 */
	uint32_t first_free; /* no lower descriptor is free */
	struct file **files;
	uint64_t *used; /* a bit for each descriptor that is open or reserved */
	uint64_t *close_on_exec;
};

MUST_CHECK int fd_table_new(struct fd_table **out);
MUST_CHECK int fd_table_copy(const struct fd_table *table, struct fd_table **out);
struct fd_table *fd_table_ref(struct fd_table *table);
/* The last reference closes every descriptor. */
void fd_table_unref(struct fd_table *table);
DEFINE_OWNED(fd_table, fd_table_unref)

/* Gives the task a table of its own, if it shares one. */
MUST_CHECK int fd_table_unshare(struct task *task);
void fd_table_close_on_exec(struct fd_table *table);

/* Borrowed until the next blocking point; NULL if not open. Includes O_PATH files. */
struct file *fd_table_peek(const struct fd_table *table, int fd);
/* The lowest open descriptor from `fd` on, or -1. */
int fd_table_next(const struct fd_table *table, int fd);
bool fd_is_close_on_exec(const struct fd_table *table, int fd);
void fd_set_close_on_exec(struct fd_table *table, int fd, bool close_on_exec);
/* Makes `fd` a new reference to `file`, closing what it was, as dup2 does. Checks no rlimit. */
MUST_CHECK int fd_table_set(struct fd_table *table, int fd, struct file *file, bool close_on_exec);

/* A new reference. -EBADF if it is not open, or was opened with O_PATH. */
MUST_CHECK int fd_get(struct task *task, int fd, struct file **out);
/* The same, but takes O_PATH files too. */
MUST_CHECK int fd_get_any(struct task *task, int fd, struct file **out);

/*
 * A descriptor that is taken, but not yet visible. `OWNED(fd_slot) slot = {0};` gives it back unless
 * installed.
 */
struct fd_slot {
	struct fd_table *table;
	int fd;
};

void fd_slot_cleanup(struct fd_slot *slot);
/* The lowest free descriptor; -EMFILE past RLIMIT_NOFILE. */
MUST_CHECK int fd_reserve(struct task *task, struct fd_slot *slot);
MUST_CHECK int fd_reserve_from(struct task *task, uint32_t lowest, struct fd_slot *slot);
/* Takes over the reference to `file`. Returns the descriptor. */
int fd_install(struct fd_slot *slot, struct file *file, bool close_on_exec);

/* Reserves and installs a new reference to `file`. Returns the descriptor. */
MUST_CHECK int fd_add(struct task *task, struct file *file, bool close_on_exec);
MUST_CHECK int fd_close(struct fd_table *table, int fd);
