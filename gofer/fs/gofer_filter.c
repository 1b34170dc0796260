/* Every host call that the file Gofer may make once it serves. Any other kills it. */
#include "base/filter.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "base/containers.h"
#include "gofer/fs/server.h"

#define PERMISSIONS (S_ISVTX | ACCESSPERMS)
#define ALWAYS(name, why)                                                                                    \
	{                                                                                                    \
		.call = (name), .reason = (why)                                                              \
	}
#define ONLY_IF(name, why, ...)                                                                              \
	{                                                                                                    \
		.call = (name), .reason = (why), .conditions = { __VA_ARGS__ }                               \
	}

#define ONLY_WITH(feature, name, why)                                                                        \
	{                                                                                                    \
		.call = (name), .reason = (why), .only_with = (feature)                                      \
	}

static const struct filter_rule rules[] = {
        ONLY_IF("recvmsg", "requests", ARG_INT_IS(0, GOFER_SOCKET_FD)),
        ONLY_IF("sendmsg", "replies", ARG_INT_IS(0, GOFER_SOCKET_FD)),
        ONLY_IF("sendmsg", "the inotify descriptor, to itself, at exit", ARG_INT_IS(0, ABANDON_SENDER_FD)),
        {.call = "getppid", .reason = "pass the baton", .action = SECCOMP_RET_USER_NOTIF},
        ALWAYS("close", "released handles, and descriptors once handed over"),
        ALWAYS("exit_group", "the end, when the socket closes"),

        ONLY_IF("openat", "handles and regular files; never a new set-id file", ARG_WITHIN(3, PERMISSIONS)),
        ALWAYS("statx", "attributes, and the check that a directory is within its root"),
        ALWAYS("fstatfs", "free space, and the type of a filesystem"),
        ALWAYS("readlinkat", "the text of a symlink"),
        ALWAYS("getdents64", "listings"),
        ALWAYS("lseek", "the next page of a listing"),

        ONLY_IF("mkdirat", "directories", ARG_WITHIN(2, PERMISSIONS)),
        ONLY_IF("mknodat", "FIFOs; never a device", ARG_MASKED_IS(2, ~PERMISSIONS, S_IFIFO)),
        ONLY_IF("mknodat", "the names of sockets", ARG_MASKED_IS(2, ~PERMISSIONS, S_IFSOCK)),
        ALWAYS("symlinkat", "symlinks"),
        ALWAYS("linkat", "hard links"),
        ALWAYS("unlinkat", "removal"),
        ONLY_IF("renameat2", "renames; never a whiteout", ARG_WITHIN(4, RENAME_NOREPLACE | RENAME_EXCHANGE)),
        ONLY_IF("fchmodat", "permissions; never set-user-id", ARG_WITHIN(2, PERMISSIONS | S_ISGID)),
        ALWAYS("utimensat", "times"),
        ALWAYS("fsync", "directories, whose descriptors the Sentry never has"),
        ALWAYS("syncfs", "sync and syncfs, for a writable root"),

        ALWAYS("getxattr", "user attributes, and the check for file capabilities"),
        ALWAYS("setxattr", "user attributes"),
        ALWAYS("listxattr", "user attributes"),
        ALWAYS("removexattr", "user attributes"),

        ALWAYS("inotify_init1", "reports of the host's changes"),
        ALWAYS("inotify_add_watch", "reports of the host's changes"),
        ALWAYS("inotify_rm_watch", "a released handle's watch"),
        ALWAYS("dup", "the Sentry's copy of the inotify descriptor"),

        ONLY_IF("write", "the audit log", ARG_INT_IS(0, GOFER_AUDIT_FD)),
        ONLY_IF("clock_gettime", "the time of a record, where the vDSO lacks it",
                ARG_INT_IS(0, CLOCK_REALTIME)),
        ALWAYS("pread64", "git's settings, to check or mask them"),
        ALWAYS("pwrite64", "a checked or masked copy of them"),
        ONLY_IF("memfd_create", "the masked copy", ARG_INT_IS(1, MFD_CLOEXEC)),

        ONLY_WITH(GOFER_WITH_DISK_LIMIT, "pwritev2", "writes that are counted"),
        ONLY_WITH(GOFER_WITH_DISK_LIMIT, "ftruncate", "the same"),
        ONLY_WITH(GOFER_WITH_DISK_LIMIT, "fallocate", "the same"),
        {.call = "fcntl",
         .reason = "whether a removed file is still open",
         .only_with = GOFER_WITH_DISK_LIMIT,
         .conditions = {ARG_INT_IS(1, F_SETLEASE)}},

        ONLY_WITH(GOFER_WITH_TRUE_OWNERS, "fchownat", "a container's owners"),
        {.call = "fchmodat",
         .reason = "a container's set-user-id files",
         .only_with = GOFER_WITH_TRUE_OWNERS,
         .conditions = {ARG_WITHIN(2, ALLPERMS)}},

#ifdef SENTRY_SANITIZE
        ALWAYS("write", "a sanitizer's report"),
        ALWAYS("getpid", "a sanitizer's report"),
        ALWAYS("gettid", "a sanitizer's report"),
        ALWAYS("mmap", "a sanitizer's own memory"),
        ALWAYS("munmap", "a sanitizer's own memory"),
        ALWAYS("madvise", "a sanitizer's own memory"),
        ALWAYS("sigaltstack", "AddressSanitizer, before a call that does not return"),
#endif
};

const struct filter_table filter_table = {
        .rules = rules,
        .rule_count = ARRAY_SIZE(rules),
        .features = GOFER_WITH_DISK_LIMIT | GOFER_WITH_TRUE_OWNERS,
        .matched = SECCOMP_RET_ALLOW,
        .unmatched = SECCOMP_RET_KILL_PROCESS,
};
