/* System V message queues, semaphores and shared memory, and POSIX message queues. */
#pragma once

#include "abi/types.h"

#define LX_IPC_PRIVATE 0
#define LX_IPC_CREAT 01000
#define LX_IPC_EXCL 02000
#define LX_IPC_NOWAIT 04000

#define LX_IPC_RMID 0
#define LX_IPC_SET 1
#define LX_IPC_STAT 2
#define LX_IPC_INFO 3

struct lx_ipc_permissions {
	int32_t key;
	uint32_t user;
	uint32_t group;
	uint32_t creator_user;
	uint32_t creator_group;
	uint32_t mode;
	uint16_t sequence;
	uint16_t padding[3];
	uint64_t unused[2];
};

#define LX_MSG_STAT 11
#define LX_MSG_INFO 12
#define LX_MSG_STAT_ANY 13
#define LX_MSG_NOERROR 010000
#define LX_MSG_EXCEPT 020000
#define LX_MSG_COPY 040000

struct lx_msqid_ds {
	struct lx_ipc_permissions permissions;
	int64_t send_time;
	int64_t receive_time;
	int64_t change_time;
	uint64_t used_bytes;
	uint64_t message_count;
	uint64_t capacity_bytes;
	int32_t last_sender;
	int32_t last_receiver;
	uint64_t unused[2];
};

struct lx_msginfo {
	int32_t msgpool, msgmap, msgmax, msgmnb, msgmni, msgssz, msgtql;
	uint16_t msgseg;
	uint16_t padding;
};

#define LX_GETPID 11
#define LX_GETVAL 12
#define LX_GETALL 13
#define LX_GETNCNT 14
#define LX_GETZCNT 15
#define LX_SETVAL 16
#define LX_SETALL 17
#define LX_SEM_STAT 18
#define LX_SEM_INFO 19
#define LX_SEM_STAT_ANY 20
#define LX_SEM_UNDO 0x1000
#define LX_SEMVMX 32767

struct lx_sembuf {
	uint16_t index;
	int16_t change;
	int16_t flags;
};

struct lx_seminfo {
	int32_t semmap, semmni, semmns, semmnu, semmsl, semopm, semume, semusz, semvmx, semaem;
};

#define LX_SHM_LOCK 11
#define LX_SHM_UNLOCK 12
#define LX_SHM_STAT 13
#define LX_SHM_INFO 14
#define LX_SHM_STAT_ANY 15
/* Flags of shmget, flags of shmat, and bits of a segment's mode. */
#define LX_SHM_HUGETLB 04000
#define LX_SHM_RDONLY 010000
#define LX_SHM_RND 020000
#define LX_SHM_REMAP 040000
#define LX_SHM_EXEC 0100000
#define LX_SHM_DEST 01000
#define LX_SHM_LOCKED 02000

struct lx_shmid_ds {
	struct lx_ipc_permissions permissions;
	uint64_t size_bytes;
	int64_t attach_time;
	int64_t detach_time;
	int64_t change_time;
	int32_t creator;
	int32_t last_user;
	uint64_t attach_count;
	uint64_t unused[2];
};

struct lx_shminfo {
	uint64_t shmmax, shmmin, shmmni, shmseg, shmall;
	uint64_t unused[4];
};

struct lx_shm_info {
	int32_t segment_count;
	int32_t padding;
	uint64_t pages;
	uint64_t resident_pages;
	uint64_t unused[3];
};

#define LX_MQ_PRIO_MAX 32768

struct lx_mq_attr {
	int64_t flags;
	int64_t max_messages;
	int64_t max_message_bytes;
	int64_t message_count;
	int64_t unused[4];
};

/* What SIGEV_THREAD sends to a netlink socket: the caller's cookie, with the reason in its last byte. */
#define LX_NOTIFY_COOKIE_BYTES 32
#define LX_NOTIFY_WOKENUP 1
#define LX_NOTIFY_REMOVED 2
