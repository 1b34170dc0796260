/* Readiness events, as poll, epoll and wait queues share them. */
#pragma once

#include <stdint.h>

#define LX_POLLIN 0x0001U
#define LX_POLLPRI 0x0002U
#define LX_POLLOUT 0x0004U
#define LX_POLLERR 0x0008U
#define LX_POLLHUP 0x0010U
#define LX_POLLNVAL 0x0020U
#define LX_POLLRDNORM 0x0040U
#define LX_POLLRDBAND 0x0080U
#define LX_POLLWRNORM 0x0100U
#define LX_POLLWRBAND 0x0200U
#define LX_POLLMSG 0x0400U
#define LX_POLLRDHUP 0x2000U

#define LX_POLL_READABLE (LX_POLLIN | LX_POLLRDNORM)
#define LX_POLL_WRITABLE (LX_POLLOUT | LX_POLLWRNORM)

struct lx_pollfd {
	int32_t fd;
	uint16_t events;
	uint16_t returned_events;
};
