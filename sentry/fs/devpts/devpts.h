/* /dev/pts: the names of terminals. Each mount is an instance of its own. Mount options are distrusted. */
#pragma once

#include "sentry/vfs/filesystem.h"

#define DEVPTS_MAX_TERMINALS 4096
#define PTY_SLAVE_MAJOR 136U
#define PTY_MASTER_DEVICE LX_DEVICE(5U, 2U)

struct tty;

extern const struct filesystem_type devpts_filesystem_type;

/* `options` is as for mount(2): "mode=620,gid=5,ptmxmode=666". */
MUST_CHECK int devpts_new(struct task *task, const char *options, struct filesystem **out);
bool filesystem_is_devpts(const struct filesystem *filesystem);

/*
 * Gives a terminal the lowest free name, owned by `owner`, and returns that number. The name holds a
 * reference. Opening /dev/pts/NUMBER then gives a file on the terminal.
 */
MUST_CHECK int devpts_add(struct filesystem *filesystem, struct tty *tty, const struct cred *owner);
/* Takes the name away. Its number is free again once no file is open on it. */
void devpts_remove(struct filesystem *filesystem, uint32_t number);

/* The terminal that an inode names, or NULL. */
struct tty *devpts_terminal(struct inode *inode);
