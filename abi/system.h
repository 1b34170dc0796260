/* uname, sysinfo, getrandom, syslog, and the ioctls of namespace files. */
#pragma once

#include <stdint.h>

#define LX_UTS_FIELD_BYTES 65

struct lx_utsname {
	char system[LX_UTS_FIELD_BYTES];
	char host[LX_UTS_FIELD_BYTES];
	char release[LX_UTS_FIELD_BYTES];
	char version[LX_UTS_FIELD_BYTES];
	char machine[LX_UTS_FIELD_BYTES];
	char domain[LX_UTS_FIELD_BYTES];
};

struct lx_sysinfo {
	int64_t uptime_seconds;
	uint64_t loads[3];
	uint64_t total_memory;
	uint64_t free_memory;
	uint64_t shared_memory;
	uint64_t buffer_memory;
	uint64_t total_swap;
	uint64_t free_swap;
	uint16_t task_count;
	uint16_t padding0[3];
	uint64_t total_high_memory;
	uint64_t free_high_memory;
	uint32_t memory_unit_bytes;
	uint32_t padding1;
};

#define LX_GRND_NONBLOCK 1U
#define LX_GRND_RANDOM 2U
#define LX_GRND_INSECURE 4U

#define LX_NS_GET_USERNS 0xb701U
#define LX_NS_GET_PARENT 0xb702U
#define LX_NS_GET_NSTYPE 0xb703U
#define LX_NS_GET_OWNER_UID 0xb704U
#define LX_NS_GET_MNTNS_ID 0x8008b705U
#define LX_NS_GET_PID_FROM_PIDNS 0x8004b706U
#define LX_NS_GET_TGID_FROM_PIDNS 0x8004b707U
#define LX_NS_GET_PID_IN_PIDNS 0x8004b708U
#define LX_NS_GET_TGID_IN_PIDNS 0x8004b709U

enum lx_syslog_action {
	LX_SYSLOG_CLOSE,
	LX_SYSLOG_OPEN,
	LX_SYSLOG_READ,
	LX_SYSLOG_READ_ALL,
	LX_SYSLOG_READ_CLEAR,
	LX_SYSLOG_CLEAR,
	LX_SYSLOG_CONSOLE_OFF,
	LX_SYSLOG_CONSOLE_ON,
	LX_SYSLOG_CONSOLE_LEVEL,
	LX_SYSLOG_SIZE_UNREAD,
	LX_SYSLOG_SIZE_BUFFER,
};
