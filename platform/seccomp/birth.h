/*
 * Cloning a stub. What the parent reports is only a hint: the child is whichever unknown process shows the
 * clone's token, and there is none once the parent's process group is empty.
 */
#pragma once

#include "platform/seccomp/thread.h"

int birth_clone(struct platform_thread *parent, bool share_memory, struct platform_thread **out);

/* For a notification from an unknown process: the thread that it has now become, or NULL. */
struct platform_thread *birth_claim(const struct lane *lane, const struct seccomp_notif *notification);

void birth_stray_reaped(void);
