/* Linux's native asynchronous I/O. */
#pragma once

#include "abi/types.h"

#define LX_IOCB_CMD_PREAD 0
#define LX_IOCB_CMD_PWRITE 1
#define LX_IOCB_CMD_FSYNC 2
#define LX_IOCB_CMD_FDSYNC 3
#define LX_IOCB_CMD_POLL 5
#define LX_IOCB_CMD_PREADV 7
#define LX_IOCB_CMD_PWRITEV 8

#define LX_IOCB_FLAG_RESFD 0x1

struct lx_iocb {
	uint64_t data;
	uint32_t key;
	uint32_t rw_flags;
	uint16_t command;
	int16_t priority;
	int32_t fd;
	guest_addr buffer; /* or iovecs, or the events to poll for */
	uint64_t count;
	int64_t offset;
	uint64_t reserved;
	uint32_t flags;
	int32_t result_fd;
};

struct lx_io_event {
	uint64_t data;
	guest_addr iocb;
	int64_t result;
	int64_t second_result;
};

struct lx_aio_sigset {
	guest_addr mask;
	uint64_t size;
};
