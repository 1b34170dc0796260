/* Mounting, and what statfs says of a mount. */
#pragma once

#include "abi/types.h"

#define LX_MS_RDONLY 0x1U
#define LX_MS_NOSUID 0x2U
#define LX_MS_NODEV 0x4U
#define LX_MS_NOEXEC 0x8U
#define LX_MS_SYNCHRONOUS 0x10U
#define LX_MS_REMOUNT 0x20U
#define LX_MS_MANDLOCK 0x40U
#define LX_MS_DIRSYNC 0x80U
#define LX_MS_NOSYMFOLLOW 0x100U
#define LX_MS_NOATIME 0x400U
#define LX_MS_NODIRATIME 0x800U
#define LX_MS_BIND 0x1000U
#define LX_MS_MOVE 0x2000U
#define LX_MS_REC 0x4000U
#define LX_MS_SILENT 0x8000U
#define LX_MS_UNBINDABLE 0x20000U
#define LX_MS_PRIVATE 0x40000U
#define LX_MS_SLAVE 0x80000U
#define LX_MS_SHARED 0x100000U
#define LX_MS_RELATIME 0x200000U
#define LX_MS_STRICTATIME 0x1000000U
#define LX_MS_NOUSER 0x80000000U
#define LX_MS_MGC_VAL 0xc0ed0000U
#define LX_MS_MGC_MSK 0xffff0000U

#define LX_MNT_FORCE 1U
#define LX_MNT_DETACH 2U
#define LX_MNT_EXPIRE 4U
#define LX_UMOUNT_NOFOLLOW 8U

#define LX_ST_VALID 0x20U
#define LX_ST_RELATIME 0x1000U
#define LX_ST_NOSYMFOLLOW 0x2000U

/* The options of sysfs(2). */
#define LX_SYSFS_INDEX_OF_NAME 1
#define LX_SYSFS_NAME_OF_INDEX 2
#define LX_SYSFS_COUNT 3

#define LX_MOUNT_ATTR_RDONLY 0x01U
#define LX_MOUNT_ATTR_NOSUID 0x02U
#define LX_MOUNT_ATTR_NODEV 0x04U
#define LX_MOUNT_ATTR_NOEXEC 0x08U
#define LX_MOUNT_ATTR_NOATIME 0x10U
#define LX_MOUNT_ATTR_STRICTATIME 0x20U
#define LX_MOUNT_ATTR_NODIRATIME 0x80U
#define LX_MOUNT_ATTR_NOSYMFOLLOW 0x200000U

#define LX_MNT_UNIQUE_ID_OFFSET (1ULL << 31)
#define LX_LSMT_ROOT UINT64_MAX
#define LX_LISTMOUNT_REVERSE 1U
#define LX_LISTMOUNT_MAX_COUNT 1000000

#define LX_STATMOUNT_SB_BASIC 0x01U
#define LX_STATMOUNT_MNT_BASIC 0x02U
#define LX_STATMOUNT_MNT_ROOT 0x08U
#define LX_STATMOUNT_MNT_POINT 0x10U
#define LX_STATMOUNT_FS_TYPE 0x20U
#define LX_STATMOUNT_MNT_OPTS 0x80U

#define LX_MOUNT_REQUEST_MIN_BYTES 24

struct lx_mount_request {
	uint32_t size;
	uint32_t spare;
	uint64_t mount_id;
	uint64_t parameter;
	uint64_t namespace_id;
};

/* Strings follow it, and the members that name them are offsets from its end. */
struct lx_statmount {
	uint32_t size;
	uint32_t options;
	uint64_t mask;
	uint32_t device_major;
	uint32_t device_minor;
	uint64_t magic;
	uint32_t filesystem_flags;
	uint32_t filesystem_type;
	uint64_t id;
	uint64_t parent_id;
	uint32_t short_id;
	uint32_t short_parent_id;
	uint64_t attributes;
	uint64_t propagation;
	uint64_t peer_group;
	uint64_t master;
	uint64_t propagate_from;
	uint32_t root;
	uint32_t mountpoint;
	uint64_t unused[50];
};
