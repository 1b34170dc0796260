/* The sandbox's way out: the first network namespace reaches the network Gofer, if there is one. */
#pragma once

#include "gofer/rpc/network_settings.h"

struct task;

/*
 * Called once, when `kernel.namespaces` exists. `settings` lasts for good. `socket` is unused with no Gofer.
 */
void outside_init(const struct network_settings *settings, int socket);

/*
 * Gives a new root the files that the settings call for: /etc/resolv.conf, /etc/hosts and the names of the
 * host's sockets. Call it as root, once the mounts are in place and before the host's name is published.
 */
void outside_prepare_files(struct task *task);
