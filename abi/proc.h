/* PROCMAP_QUERY, the ioctl of /proc/PID/maps. */
#pragma once

#include "abi/types.h"

#define LX_PROCMAP_QUERY 0xc0686611U

/* The first three are the same bits as PROT_*. */
#define LX_PROCMAP_READABLE 0x01U
#define LX_PROCMAP_WRITABLE 0x02U
#define LX_PROCMAP_EXECUTABLE 0x04U
#define LX_PROCMAP_SHARED 0x08U
#define LX_PROCMAP_COVERING_OR_NEXT 0x10U
#define LX_PROCMAP_FILE_BACKED 0x20U
#define LX_PROCMAP_ALL_FLAGS 0x3fU

struct lx_procmap_query {
	uint64_t size;
	uint64_t query_flags;
	uint64_t query_address;
	uint64_t start;
	uint64_t end;
	uint64_t flags;
	uint64_t page_size;
	uint64_t offset;
	uint64_t inode;
	uint32_t device_major;
	uint32_t device_minor;
	uint32_t name_size;
	uint32_t build_id_size;
	guest_addr name;
	guest_addr build_id;
};
