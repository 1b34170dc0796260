/* /dev/pts: the names of terminals. Each mount is an instance of its own. Mount options are distrusted. */
#pragma once

#include "base/error.h"

struct cred;
struct filesystem;
struct task;
struct tty;

/* `options` is as for mount(2): "mode=620,gid=5,ptmxmode=666". */
MUST_CHECK int devpts_new(struct task *task, const char *options, struct filesystem **out);

/*
 * Gives a terminal the lowest free name, owned by `owner`, and returns that number. The name holds a
 * reference. Opening /dev/pts/NUMBER then gives a file on the terminal.
 */
MUST_CHECK int devpts_add(struct filesystem *devpts, struct tty *tty, const struct cred *owner);
