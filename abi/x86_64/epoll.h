/* The layout of an epoll event on x86-64, which alone packs it. */
#pragma once

#include <stdint.h>

struct __attribute__((packed)) lx_epoll_event {
	uint32_t events;
	uint64_t data;
};
