/*
 * Spare stubs. When a thread ends while its address space lives on, its stub may wait to become the space's
 * next thread or vfork child, which saves a host fork and exit. That gives the workload nothing: the memory
 * is still its own, and spares die with the space's last thread.
 */
#pragma once

#include "platform/stub/stub.h"

/* False if the stub is to be killed after all. */
bool spare_keep(struct platform_thread *thread);

/* NULL if the space has none. */
struct platform_thread *spare_take(struct platform_space *space);

/* For after a thread has left the space. */
void spares_review(struct platform_space *space);
