/* Listing a directory into the workload's buffer. */
#pragma once

#include "sentry/vfs/file.h"

enum dirent_format {
	DIRENT_OLD, /* getdents: the type is the record's last byte */
	DIRENT_64,  /* getdents64: it comes before the name */
};

/* Returns the bytes that it stored; 0 at the end. */
MUST_CHECK long directory_list(struct task *task, struct file *file, guest_addr buffer, uint32_t capacity,
                               enum dirent_format format);
