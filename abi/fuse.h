/* The FUSE protocol, version 7.31, as it passes through /dev/fuse. */
#pragma once

#include <stdint.h>

#define LX_FUSE_MAJOR 7
#define LX_FUSE_MINOR 31
#define LX_FUSE_ROOT_ID 1
#define LX_FUSE_MIN_READ_BUFFER 8192

enum lx_fuse_opcode {
	LX_FUSE_LOOKUP = 1,
	LX_FUSE_FORGET = 2,
	LX_FUSE_GETATTR = 3,
	LX_FUSE_SETATTR = 4,
	LX_FUSE_READLINK = 5,
	LX_FUSE_SYMLINK = 6,
	LX_FUSE_MKNOD = 8,
	LX_FUSE_MKDIR = 9,
	LX_FUSE_UNLINK = 10,
	LX_FUSE_RMDIR = 11,
	LX_FUSE_RENAME = 12,
	LX_FUSE_LINK = 13,
	LX_FUSE_OPEN = 14,
	LX_FUSE_READ = 15,
	LX_FUSE_WRITE = 16,
	LX_FUSE_STATFS = 17,
	LX_FUSE_RELEASE = 18,
	LX_FUSE_FSYNC = 20,
	LX_FUSE_SETXATTR = 21,
	LX_FUSE_GETXATTR = 22,
	LX_FUSE_LISTXATTR = 23,
	LX_FUSE_REMOVEXATTR = 24,
	LX_FUSE_FLUSH = 25,
	LX_FUSE_INIT = 26,
	LX_FUSE_OPENDIR = 27,
	LX_FUSE_READDIR = 28,
	LX_FUSE_RELEASEDIR = 29,
	LX_FUSE_FSYNCDIR = 30,
	LX_FUSE_CREATE = 35,
	LX_FUSE_INTERRUPT = 36,
	LX_FUSE_FALLOCATE = 43,
	LX_FUSE_RENAME2 = 45,
};

#define LX_FUSE_NOTIFY_INVAL_INODE 2
#define LX_FUSE_NOTIFY_INVAL_ENTRY 3
#define LX_FUSE_NOTIFY_DELETE 6

#define LX_FUSE_BIG_WRITES (1U << 5)
#define LX_FUSE_PARALLEL_DIROPS (1U << 18)
#define LX_FUSE_FSYNC_FDATASYNC 1U
#define LX_FOPEN_DIRECT_IO 1U

#define LX_FATTR_MODE (1U << 0)
#define LX_FATTR_UID (1U << 1)
#define LX_FATTR_GID (1U << 2)
#define LX_FATTR_SIZE (1U << 3)
#define LX_FATTR_ATIME (1U << 4)
#define LX_FATTR_MTIME (1U << 5)
#define LX_FATTR_FH (1U << 6)
#define LX_FATTR_ATIME_NOW (1U << 7)
#define LX_FATTR_MTIME_NOW (1U << 8)

struct lx_fuse_in_header {
	uint32_t length;
	uint32_t opcode;
	uint64_t unique;
	uint64_t node_id;
	uint32_t user;
	uint32_t group;
	uint32_t pid;
	uint32_t padding;
};

/* A notification has `unique` 0, and its code in `error`. */
struct lx_fuse_out_header {
	uint32_t length;
	int32_t error;
	uint64_t unique;
};

struct lx_fuse_init_in {
	uint32_t major;
	uint32_t minor;
	uint32_t max_readahead;
	uint32_t flags;
};

/* As far as every version from 7.12 on has it. */
struct lx_fuse_init_out {
	struct lx_fuse_init_in accepted;
	uint16_t max_background;
	uint16_t congestion_threshold;
	uint32_t max_write;
};

struct lx_fuse_attr {
	uint64_t inode;
	uint64_t size;
	uint64_t blocks;
	int64_t access_seconds;
	int64_t modify_seconds;
	int64_t change_seconds;
	uint32_t access_nanoseconds;
	uint32_t modify_nanoseconds;
	uint32_t change_nanoseconds;
	uint32_t mode;
	uint32_t links;
	uint32_t user;
	uint32_t group;
	uint32_t special_device;
	uint32_t block_size;
	uint32_t flags;
};

struct lx_fuse_entry_out {
	uint64_t node_id;
	uint64_t generation;
	uint64_t name_valid_seconds;
	uint64_t attributes_valid_seconds;
	uint32_t name_valid_nanoseconds;
	uint32_t attributes_valid_nanoseconds;
	struct lx_fuse_attr attributes;
};

struct lx_fuse_getattr_in {
	uint32_t flags;
	uint32_t padding;
	uint64_t handle;
};

struct lx_fuse_attr_out {
	uint64_t valid_seconds;
	uint32_t valid_nanoseconds;
	uint32_t padding;
	struct lx_fuse_attr attributes;
};

struct lx_fuse_setattr_in {
	uint32_t valid;
	uint32_t padding;
	uint64_t handle;
	uint64_t size;
	uint64_t lock_owner;
	int64_t access_seconds;
	int64_t modify_seconds;
	int64_t change_seconds;
	uint32_t access_nanoseconds;
	uint32_t modify_nanoseconds;
	uint32_t change_nanoseconds;
	uint32_t mode;
	uint32_t unused;
	uint32_t user;
	uint32_t group;
	uint32_t end_padding;
};

struct lx_fuse_mknod_in {
	uint32_t mode;
	uint32_t special_device;
	uint32_t umask;
	uint32_t padding;
};

struct lx_fuse_mkdir_in {
	uint32_t mode;
	uint32_t umask;
};

/* A plain rename sends the first member alone. */
struct lx_fuse_rename2_in {
	uint64_t new_directory;
	uint32_t flags;
	uint32_t padding;
};

struct lx_fuse_open_in {
	uint32_t flags;
	uint32_t padding;
};

struct lx_fuse_create_in {
	uint32_t flags;
	uint32_t mode;
	uint32_t umask;
	uint32_t padding;
};

struct lx_fuse_open_out {
	uint64_t handle;
	uint32_t flags;
	uint32_t padding;
};

struct lx_fuse_release_in {
	uint64_t handle;
	uint32_t flags;
	uint32_t release_flags;
	uint64_t lock_owner;
};

struct lx_fuse_flush_in {
	uint64_t handle;
	uint64_t padding;
	uint64_t lock_owner;
};

/* Of a read, a write or a directory read. */
struct lx_fuse_transfer_in {
	uint64_t handle;
	uint64_t offset;
	uint32_t size;
	uint32_t transfer_flags;
	uint64_t lock_owner;
	uint32_t flags;
	uint32_t padding;
};

struct lx_fuse_write_out {
	uint32_t size;
	uint32_t padding;
};

struct lx_fuse_fsync_in {
	uint64_t handle;
	uint32_t flags;
	uint32_t padding;
};

struct lx_fuse_fallocate_in {
	uint64_t handle;
	uint64_t offset;
	uint64_t length;
	uint32_t mode;
	uint32_t padding;
};

struct lx_fuse_xattr_in {
	uint32_t size;
	uint32_t flags;
};

struct lx_fuse_statfs_out {
	uint64_t blocks;
	uint64_t free_blocks;
	uint64_t available_blocks;
	uint64_t inodes;
	uint64_t free_inodes;
	uint32_t block_size;
	uint32_t name_max;
	uint32_t fragment_size;
	uint32_t padding[7];
};
