/*
 * Open files. A kind of file is a table of operations. Reads and writes never wait: they return -EAGAIN, and
 * the VFS waits on `wait_queue` and tries again, so O_NONBLOCK, signals and restarts are written once.
 */
#pragma once

#include "abi/poll.h"
#include "base/fiber.h"
#include "sentry/vfs/io.h"
#include "sentry/vfs/path.h"

struct memory_object;
struct wait_queue;

/*
 * Takes a directory's entries. `position` is 0 at the start, or a `next_position` that was emitted earlier.
 */
struct directory_sink {
	uint64_t position;
	/*
	 * False means "full": stop, and this entry is asked for again. `type` is LX_DT_OF_MODE(). The VFS
	 * lists
	 * "." and ".." itself, and its sink drops them. `next_position` is below INT64_MAX - 2.
	 */
	bool (*emit)(struct directory_sink *sink, const char *name, uint64_t number, uint8_t type,
	             uint64_t next_position);
};

struct map_request {
	uint64_t offset;
	uint64_t length;
	bool shared;
	bool writable;  /* PROT_WRITE now */
	bool may_write; /* of a shared mapping: whether mprotect may add it; `map` may clear this */
};

enum file_trait {
	/* Has an offset that the VFS keeps, so pread works, and lseek does without `seek`. */
	FILE_SEEKABLE = 1 << 0,
	/* Keeps its own offset: `seek` moves it, and transfers use it unless they are IO_POSITIONAL. */
	FILE_OWN_OFFSET = 1 << 1,
	/* A byte stream: after a short write the VFS goes on, waiting if it may, until all is written. */
	FILE_WRITES_ALL = 1 << 2,
	/* lseek succeeds, does nothing and gives 0, as on /dev/null and an eventfd. */
	FILE_IGNORES_SEEK = 1 << 3,
};

enum sync_kind {
	SYNC_ALL,   /* fsync */
	SYNC_DATA,  /* fdatasync */
	SYNC_START, /* begin writing back, and wait for nothing */
};

/* Any may be NULL, and then fails as on Linux. The VFS has checked the access mode and the arguments. */
struct file_operations {
	uint32_t traits;
	/* The last reference is gone: free `data`. Must not block. */
	void (*release)(struct file *file);
	/*
	 * Return how many bytes moved. Both are called for 0 bytes too, but for a regular file. `offset` is 0
	 * for a file that has none. For a regular file the VFS does O_APPEND, O_SYNC, RLIMIT_FSIZE, access
	 * times and set-id bits. Whoever returns -EPIPE sends SIGPIPE.
	 */
	long (*read)(struct file *file, struct io *io, int64_t offset);
	long (*write)(struct file *file, struct io *io, int64_t offset);
	/* The LX_POLL* events that hold now. Must not block. NULL: always ready, and refused by epoll. */
	uint32_t (*poll)(struct file *file);
	/* -ENOTTY for an unknown command. */
	long (*ioctl)(struct task *task, struct file *file, uint32_t command, guest_addr argument);
	/* Commands that the VFS does not know (pipe sizes, seals). -ENOTTY for an unknown one. */
	long (*fcntl)(struct task *task, struct file *file, uint32_t command, uint64_t argument);
	/*
	 * Returns the new offset. Of a FILE_SEEKABLE file it is asked only LX_SEEK_DATA and LX_SEEK_HOLE,
	 * with an offset inside the file.
	 */
	int64_t (*seek)(struct file *file, int64_t offset, int whence);
	int (*read_directory)(struct file *file, struct directory_sink *sink);
	/* What backs a mapping, as a new reference. */
	int (*map)(struct file *file, struct map_request *request, struct memory_object **out);
	/* NULL succeeds for a file with a name in a filesystem, which then has nothing to write back. */
	int (*sync)(struct file *file, enum sync_kind kind);
	/* fallocate */
	int (*allocate)(struct file *file, uint32_t mode, int64_t offset, int64_t length);
	/* posix_fadvise and readahead */
	int (*advise)(struct file *file, int64_t offset, int64_t length, int advice);
	/* Each close(2) of a descriptor; not exit or exec. May block. */
	int (*flush)(struct file *file);
	/* Appends this kind's lines of /proc/PID/fdinfo. */
	void (*describe)(struct file *file, struct text *out);
};

/* Hears of a file's end without keeping it open, as epoll must. It is unlinked before `closed` is called. */
struct file_observer {
	void (*closed)(struct file_observer *observer);
	LIST_ENTRY(file_observer) link;
};

struct file {
	uint32_t references;
	uint32_t flags; /* LX_O_*, as F_GETFL shows them */
	bool readable;
	bool writable;
	bool truncates; /* its opening goes on to empty it */
	const struct file_operations *operations;
	void *data;                    /* the operations' own */
	struct wait_queue *wait_queue; /* woken with LX_POLL* events; set once, and outlives the file */
	struct inode *inode;
	struct path path;  /* always set, even for a pipe */
	struct cred *cred; /* of whoever opened it */
	int64_t offset;
	int64_t read_timeout_ns; /* SO_RCVTIMEO and SO_SNDTIMEO; 0 for none */
	int64_t write_timeout_ns;
	LIST_HEAD(, file_observer) observers;

	/* The VFS's own. */
	bool created;
	bool silent;       /* sends no events */
	bool holds_write;  /* counted among the writers of its inode and mount */
	bool counted_open; /* in its inode's `open_count` */
	struct fiber_mutex offset_lock;
	struct file_signaller *signaller;
	struct file *next_released;
};

struct file *file_ref(struct file *file);
/* A `release` that drops other files does not nest: they are released after it returns. */
void file_unref(struct file *file);
DEFINE_OWNED(file, file_unref)

/*
 * Files without a name. `flags` has the access mode and any status flags; LX_O_CLOEXEC is ignored. On success
 * the file owns `data`. The caller then sets `wait_queue`.
 */

/* /proc shows "anon_inode:" and the label, such as "[eventfd]". */
MUST_CHECK int file_new_anonymous(struct task *task, const char *label,
                                  const struct file_operations *operations, uint32_t flags, void *data,
                                  struct file **out);

/*
 * An inode with a fresh number and the task's owners, in the hidden filesystem for its type: S_IFIFO,
 * S_IFSOCK, or S_IFREG for a namespace file.
 */
MUST_CHECK int inode_new_unnamed(struct task *task, uint32_t mode, struct inode **out);

/*
 * A file on any inode. /proc shows `label` as it is, or "pipe:[N]" or "socket:[N]" if it is NULL. If
 * `operations` is NULL the inode is opened as by open(2), but with no permission check: for a memfd, a
 * message queue, or the layer below an overlay. Such a file keeps the inode's filesystem alive.
 */
MUST_CHECK int file_new_unnamed(struct task *task, struct inode *inode, const char *label,
                                const struct file_operations *operations, uint32_t flags, void *data,
                                struct file **out);

/* A file at a place in the tree, with no check and no call of `open`: a pty's peer, the host's terminal. */
MUST_CHECK int file_new_at(struct task *task, const struct path *path,
                           const struct file_operations *operations, uint32_t flags, void *data,
                           struct file **out);

/*
 * As read(2) and write(2), checks and waiting included. `offset` is NULL for the file's own, and is advanced.
 */
MUST_CHECK long file_read(struct file *file, struct io *io, int64_t *offset);
MUST_CHECK long file_write(struct file *file, struct io *io, int64_t *offset);
/* Into a kernel buffer, until it is full or the file ends. */
MUST_CHECK long file_read_at(struct task *task, struct file *file, void *buffer, size_t length,
                             int64_t offset);
/* Adds LX_RWF_* to a cursor's flags; -EOPNOTSUPP for an unknown one. */
MUST_CHECK int io_add_rw_flags(struct io *io, uint32_t rw_flags);

/* Whether pread and pwrite work on it. */
bool file_takes_offsets(const struct file *file);
uint32_t file_poll(struct file *file);
MUST_CHECK int64_t file_seek(struct file *file, int64_t offset, int whence);
MUST_CHECK int file_sync(struct file *file, enum sync_kind kind);
/* Notes an access, such as a mapping, in the access time. */
void file_accessed(struct file *file);

/* F_SETOWN and F_GETOWN, for sockets' ioctls: a process, or a process group if negative. */
MUST_CHECK int file_set_owner(struct task *task, struct file *file, int32_t id);
int32_t file_get_owner(struct task *task, const struct file *file);
/* Sends SIGURG to the file's owner. SIGIO needs no call: it follows the wait queue. */
void file_signal_urgent(struct file *file);
