/* Every host call that the reader of secrets' files may make. Any other kills it. */
#include "base/filter.h"

#include <fcntl.h>
#include <linux/seccomp.h>

#include "base/containers.h"
#include "gofer/net/secret/file_reader.h"

static const struct filter_rule rules[] = {
        {"recvmsg", "requests", .conditions = {ARG_INT_IS(0, FILE_READER_SOCKET_FD)}},
        {"sendmsg", "replies", .conditions = {ARG_INT_IS(0, FILE_READER_SOCKET_FD)}},
        {"openat", "a secret's file", .conditions = {ARG_INT_IS(2, O_RDONLY | O_NONBLOCK | O_NOCTTY)}},
        {"pread64", .reason = "its contents"},
        {"close", .reason = "that file"},
        {"exit_group", .reason = "the end, when the socket closes"},
#ifdef SENTRY_SANITIZE
        {"sigaltstack", .reason = "AddressSanitizer, before a call that does not return"},
#endif
};

const struct filter_table filter_table = {
        .rules = rules,
        .rule_count = ARRAY_SIZE(rules),
        .matched = SECCOMP_RET_ALLOW,
        .unmatched = SECCOMP_RET_KILL_PROCESS,
};
