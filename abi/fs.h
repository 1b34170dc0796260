/* Files, descriptors and paths. */
#pragma once

#include "abi/types.h"
#include "abi/x86_64/fs.h"

/* PATH_MAX counts the final NUL; NAME_MAX does not. */
#define LX_PATH_MAX 4096
#define LX_NAME_MAX 255
#define LX_IOV_MAX 1024
#define LX_MAX_RW_COUNT 0x7ffff000UL

#define LX_O_RDONLY 0U
#define LX_O_WRONLY 1U
#define LX_O_RDWR 2U
#define LX_O_ACCMODE 3U
#define LX_O_CREAT 0100U
#define LX_O_EXCL 0200U
#define LX_O_NOCTTY 0400U
#define LX_O_TRUNC 01000U
#define LX_O_APPEND 02000U
#define LX_O_NONBLOCK 04000U
#define LX_O_DSYNC 010000U
#define LX_O_ASYNC 020000U
#define LX_O_NOATIME 01000000U
#define LX_O_CLOEXEC 02000000U
#define LX_O_SYNC_BIT 04000000U
#define LX_O_SYNC (LX_O_SYNC_BIT | LX_O_DSYNC)
#define LX_O_PATH 010000000U
#define LX_O_TMPFILE_BIT 020000000U
#define LX_O_TMPFILE (LX_O_TMPFILE_BIT | LX_O_DIRECTORY)

#define LX_AT_FDCWD (-100)
#define LX_AT_SYMLINK_NOFOLLOW 0x100U
#define LX_AT_EACCESS 0x200U
#define LX_AT_REMOVEDIR 0x200U
#define LX_AT_HANDLE_FID 0x200U
#define LX_AT_SYMLINK_FOLLOW 0x400U
#define LX_AT_NO_AUTOMOUNT 0x800U
#define LX_AT_EMPTY_PATH 0x1000U
#define LX_AT_STATX_SYNC_TYPE 0x6000U
#define LX_AT_RECURSIVE 0x8000U

#define LX_RESOLVE_NO_XDEV 0x01U
#define LX_RESOLVE_NO_MAGICLINKS 0x02U
#define LX_RESOLVE_NO_SYMLINKS 0x04U
#define LX_RESOLVE_BENEATH 0x08U
#define LX_RESOLVE_IN_ROOT 0x10U
#define LX_RESOLVE_CACHED 0x20U

#define LX_S_ISUID 04000U
#define LX_S_ISGID 02000U
#define LX_S_ISVTX 01000U
#define LX_S_IXUSR 0100U
#define LX_S_IXGRP 010U
#define LX_S_IWOTH 02U
#define LX_S_IXUGO 0111U
#define LX_S_IRWXUGO 0777U
#define LX_S_IALLUGO 07777U

#define LX_SEEK_SET 0
#define LX_SEEK_CUR 1
#define LX_SEEK_END 2
#define LX_SEEK_DATA 3
#define LX_SEEK_HOLE 4

#define LX_RWF_HIPRI 0x01U
#define LX_RWF_DSYNC 0x02U
#define LX_RWF_SYNC 0x04U
#define LX_RWF_NOWAIT 0x08U
#define LX_RWF_APPEND 0x10U
#define LX_RWF_NOAPPEND 0x20U

#define LX_RENAME_NOREPLACE 1U
#define LX_RENAME_EXCHANGE 2U
#define LX_RENAME_WHITEOUT 4U

#define LX_FALLOC_FL_KEEP_SIZE 0x01U
#define LX_FALLOC_FL_PUNCH_HOLE 0x02U
#define LX_FALLOC_FL_COLLAPSE_RANGE 0x08U
#define LX_FALLOC_FL_ZERO_RANGE 0x10U
#define LX_FALLOC_FL_INSERT_RANGE 0x20U
#define LX_FALLOC_FL_UNSHARE_RANGE 0x40U

#define LX_SYNC_FILE_RANGE_WAIT_BEFORE 1U
#define LX_SYNC_FILE_RANGE_WRITE 2U
#define LX_SYNC_FILE_RANGE_WAIT_AFTER 4U

#define LX_POSIX_FADV_WILLNEED 3
#define LX_POSIX_FADV_NOREUSE 5

#define LX_CLOSE_RANGE_UNSHARE 2U
#define LX_CLOSE_RANGE_CLOEXEC 4U

#define LX_F_DUPFD 0
#define LX_F_GETFD 1
#define LX_F_SETFD 2
#define LX_F_GETFL 3
#define LX_F_SETFL 4
#define LX_F_GETLK 5
#define LX_F_SETLK 6
#define LX_F_SETLKW 7
#define LX_F_SETOWN 8
#define LX_F_GETOWN 9
#define LX_F_SETSIG 10
#define LX_F_GETSIG 11
#define LX_F_SETOWN_EX 15
#define LX_F_GETOWN_EX 16
#define LX_F_OFD_GETLK 36
#define LX_F_OFD_SETLK 37
#define LX_F_OFD_SETLKW 38
#define LX_F_SETLEASE 1024
#define LX_F_GETLEASE 1025
#define LX_F_NOTIFY 1026
#define LX_F_DUPFD_QUERY 1027
#define LX_F_CREATED_QUERY 1028
#define LX_F_DUPFD_CLOEXEC 1030
#define LX_F_SETPIPE_SZ 1031
#define LX_F_GETPIPE_SZ 1032
#define LX_F_ADD_SEALS 1033
#define LX_F_GET_SEALS 1034
#define LX_FD_CLOEXEC 1

#define LX_DN_ACCESS 0x01U
#define LX_DN_MODIFY 0x02U
#define LX_DN_CREATE 0x04U
#define LX_DN_DELETE 0x08U
#define LX_DN_RENAME 0x10U
#define LX_DN_ATTRIB 0x20U
#define LX_DN_MULTISHOT 0x80000000U

#define LX_F_RDLCK 0
#define LX_F_WRLCK 1
#define LX_F_UNLCK 2

#define LX_F_OWNER_TID 0
#define LX_F_OWNER_PID 1
#define LX_F_OWNER_PGRP 2

#define LX_F_SEAL_SEAL 0x01U
#define LX_F_SEAL_SHRINK 0x02U
#define LX_F_SEAL_GROW 0x04U
#define LX_F_SEAL_WRITE 0x08U
#define LX_F_SEAL_FUTURE_WRITE 0x10U
#define LX_F_SEAL_EXEC 0x20U

#define LX_LOCK_SH 1U
#define LX_LOCK_EX 2U
#define LX_LOCK_NB 4U
#define LX_LOCK_UN 8U
#define LX_LOCK_MAND 32U

#define LX_FIGETBSZ 2U
#define LX_FIONREAD 0x541bU
#define LX_FIONBIO 0x5421U
#define LX_FIONCLEX 0x5450U
#define LX_FIOCLEX 0x5451U
#define LX_FIOASYNC 0x5452U
#define LX_FIOQSIZE 0x5460U
#define LX_FICLONE 0x40049409U
#define LX_FICLONERANGE 0x4020940dU
#define LX_FS_IOC_FIEMAP 0xc020660bU

#define LX_XATTR_CREATE 1U
#define LX_XATTR_REPLACE 2U
#define LX_XATTR_NAME_MAX 255
#define LX_XATTR_SIZE_MAX 65536
#define LX_XATTR_LIST_MAX 65536

#define LX_UTIME_NOW 0x3fffffff
#define LX_UTIME_OMIT 0x3ffffffe

/* The type in a directory entry, from a mode; 0 is "unknown". */
#define LX_DT_OF_MODE(mode) (((mode) >> 12) & 15)

/* Device numbers, in the 32-bit encoding of stat and mknod. */
#define LX_DEVICE(major, minor) (((minor)&0xffU) | ((major) << 8) | (((minor) & ~0xffU) << 12))
#define LX_DEVICE_MAJOR(device) (((device) >> 8) & 0xfffU)
#define LX_DEVICE_MINOR(device) (((device)&0xffU) | (((device) >> 12) & 0xfff00U))

#define LX_ANON_INODE_FS_MAGIC 0x09041934
#define LX_DEVPTS_SUPER_MAGIC 0x1cd1
#define LX_FUSE_SUPER_MAGIC 0x65735546
#define LX_MQUEUE_MAGIC 0x19800202
#define LX_NSFS_MAGIC 0x6e736673
#define LX_OVERLAYFS_SUPER_MAGIC 0x794c7630
#define LX_PIPEFS_MAGIC 0x50495045
#define LX_PROC_SUPER_MAGIC 0x9fa0
#define LX_SOCKFS_MAGIC 0x534f434b
#define LX_SYSFS_MAGIC 0x62656572
#define LX_TMPFS_MAGIC 0x01021994

#define LX_STATX_BASIC_STATS 0x7ffU
#define LX_STATX_BTIME 0x800U
#define LX_STATX_MNT_ID 0x1000U
#define LX_STATX_MNT_ID_UNIQUE 0x4000U
#define LX_STATX_RESERVED 0x80000000U
#define LX_STATX_ATTR_MOUNT_ROOT 0x2000U

struct lx_statx_time {
	int64_t seconds;
	uint32_t nanoseconds;
	uint32_t padding;
};

struct lx_statx {
	uint32_t mask;
	uint32_t block_size;
	uint64_t attributes;
	uint32_t links;
	uint32_t user;
	uint32_t group;
	uint16_t mode;
	uint16_t padding;
	uint64_t inode;
	uint64_t size;
	uint64_t blocks;
	uint64_t attributes_mask;
	struct lx_statx_time access_time;
	struct lx_statx_time birth_time;
	struct lx_statx_time change_time;
	struct lx_statx_time modify_time;
	uint32_t special_major;
	uint32_t special_minor;
	uint32_t device_major;
	uint32_t device_minor;
	uint64_t mount_id;
	uint64_t unused[13];
};

struct lx_statfs {
	int64_t type;
	int64_t block_size;
	uint64_t blocks;
	uint64_t free_blocks;
	uint64_t available_blocks;
	uint64_t inodes;
	uint64_t free_inodes;
	uint32_t id[2];
	int64_t name_max;
	int64_t fragment_size;
	int64_t flags;
	int64_t unused[4];
};

struct lx_ustat {
	int32_t free_blocks;
	uint32_t padding;
	uint64_t free_inodes;
	char unused[16];
};

struct lx_flock {
	int16_t type;
	int16_t whence;
	uint32_t padding;
	int64_t start;
	int64_t length;
	int32_t pid;
	uint32_t end_padding;
};

struct lx_file_owner {
	int32_t type;
	int32_t pid;
};

struct lx_open_how {
	uint64_t flags;
	uint64_t mode;
	uint64_t resolve;
};

struct lx_xattr_arguments {
	guest_addr value;
	uint32_t size;
	uint32_t flags;
};

#define LX_AT_HANDLE_MNT_ID_UNIQUE 0x1U
#define LX_MAX_HANDLE_BYTES 128
#define LX_FILEID_INO64_GEN 0x81
#define LX_FILEID_INVALID 0xff

/* The handle's bytes follow it. */
struct lx_file_handle {
	uint32_t length;
	int32_t type;
};

struct lx_cachestat_range {
	uint64_t offset;
	uint64_t length;
};

struct lx_cachestat {
	uint64_t cached;
	uint64_t dirty;
	uint64_t in_writeback;
	uint64_t evicted;
	uint64_t recently_evicted;
};
