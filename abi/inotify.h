/* inotify */
#pragma once

#include <stdint.h>

#define LX_IN_ACCESS 0x001U
#define LX_IN_MODIFY 0x002U
#define LX_IN_ATTRIB 0x004U
#define LX_IN_CLOSE_WRITE 0x008U
#define LX_IN_CLOSE_NOWRITE 0x010U
#define LX_IN_OPEN 0x020U
#define LX_IN_MOVED_FROM 0x040U
#define LX_IN_MOVED_TO 0x080U
#define LX_IN_CREATE 0x100U
#define LX_IN_DELETE 0x200U
#define LX_IN_DELETE_SELF 0x400U
#define LX_IN_MOVE_SELF 0x800U
#define LX_IN_ALL_EVENTS 0xfffU

#define LX_IN_UNMOUNT 0x2000U
#define LX_IN_Q_OVERFLOW 0x4000U
#define LX_IN_IGNORED 0x8000U

#define LX_IN_ONLYDIR 0x01000000U
#define LX_IN_DONT_FOLLOW 0x02000000U
#define LX_IN_EXCL_UNLINK 0x04000000U
#define LX_IN_MASK_CREATE 0x10000000U
#define LX_IN_MASK_ADD 0x20000000U
#define LX_IN_ISDIR 0x40000000U
#define LX_IN_ONESHOT 0x80000000U

/* `length` bytes follow: a name, padded with NULs to a multiple of this struct's size. */
struct lx_inotify_event {
	int32_t watch;
	uint32_t mask;
	uint32_t cookie;
	uint32_t length;
};
