/* Every host call that the warden can make once it has forked the Sentry. */
#include <fcntl.h>
#include <linux/seccomp.h>

#include "base/containers.h"
#include "base/filter.h"

// clang-format off
static const struct filter_rule rules[] = {
	{.call = "ppoll", .reason = "wait for a request or an end"},
	{.call = "recvmsg", .reason = "requests"},
	{.call = "sendmsg", .reason = "replies"},
	{.call = "openat", .reason = "/proc", .conditions = {ARG_INT_IS(2, O_RDONLY | O_CLOEXEC)}},
	{.call = "getdents64", .reason = "/proc"},
	{.call = "read", .reason = "/proc"},
	{.call = "pread64", .reason = "/proc"},
	{.call = "close", .reason = "any descriptor"},
	{.call = "getpid", .reason = "spare itself"},
	{.call = "getsid", .reason = "is a process ours"},
	{.call = "pidfd_open", .reason = "pin a process"},
	{.call = "pidfd_send_signal", .reason = "interrupt and end stubs"},
	{.call = "clock_gettime", .reason = "stubs' processor time"},
	{.call = "waitid", .reason = "reap"},
	{.call = "write", .reason = "the log", .conditions = {ARG_INT_IS(0, 2)}},
	{.call = "restart_syscall", .reason = "carry on after SIGSTOP"},
	{.call = "exit_group", .reason = "the end"},
#ifdef SENTRY_SANITIZE
	{.call = "mmap", .reason = "ASan"},
	{.call = "sigaltstack", .reason = "ASan"},
#endif
};
// clang-format on

const struct filter_table filter_table = {
        .rules = rules,
        .rule_count = ARRAY_SIZE(rules),
        .matched = SECCOMP_RET_ALLOW,
        .unmatched = SECCOMP_RET_KILL_PROCESS,
};
