/* epoll and eventfd. */
#pragma once

#include <stdint.h>

#include "abi/x86_64/epoll.h"

enum {
	LX_EPOLL_CTL_ADD = 1,
	LX_EPOLL_CTL_DEL,
	LX_EPOLL_CTL_MOD
};

#define LX_EPOLLEXCLUSIVE (1U << 28)
#define LX_EPOLLWAKEUP (1U << 29)
#define LX_EPOLLONESHOT (1U << 30)
#define LX_EPOLLET (1U << 31)

#define LX_EFD_SEMAPHORE 1U
