/* Intrusive lists (LIST_*, TAILQ_*) and red-black trees (RB_*), from libbsd's headers. */
#pragma once

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The functions of a tree that only one file uses. */
#define DEFINE_TREE(name, type, link, compare)                                                               \
	RB_GENERATE_INTERNAL(name, type, link, compare, __attribute__((unused)) static)
