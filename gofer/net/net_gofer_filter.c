/*
 * Every host call that the network Gofer may make once it serves. Any other kills it, but for those with
 * which its shared libraries probe the host and can do without: they fail with EPERM.
 */
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/containers.h"
#include "base/filter.h"
#include "gofer/net/confine.h"

#define DATA_ONLY ARG_WITHIN(2, PROT_READ | PROT_WRITE)
#define TYPE_IS(type) ARG_MASKED_IS(1, ~(uint32_t)(SOCK_NONBLOCK | SOCK_CLOEXEC), type)

// clang-format off
#define SOCKET_RULE(family, type, why, features) \
	{.call = "socket", .reason = (why), .only_with = (features), \
	 .conditions = {ARG_INT_IS(0, family), TYPE_IS(type), ARG_INT_IS(2, 0)}}
#define REFUSED(name, why) {.call = (name), .reason = (why), .action = SECCOMP_RET_ERRNO | EPERM}

static const struct filter_rule rules[] = {
	SOCKET_RULE(AF_INET, SOCK_STREAM, "TCP", 0),
	SOCKET_RULE(AF_INET6, SOCK_STREAM, "TCP", 0),
	SOCKET_RULE(AF_INET, SOCK_DGRAM, "UDP and DNS", 0),
	SOCKET_RULE(AF_INET6, SOCK_DGRAM, "UDP and DNS", 0),
	SOCKET_RULE(AF_UNIX, SOCK_STREAM, "--socket", NET_GOFER_WITH_SOCKETS),
	SOCKET_RULE(AF_NETLINK, SOCK_DGRAM, "a container's interfaces", NET_GOFER_IN_CONTAINER),
	{.call = "socketpair", .reason = "channels", .conditions = {ARG_INT_IS(0, AF_UNIX), TYPE_IS(SOCK_SEQPACKET)}},
	{.call = "connect", .reason = "allowed destinations"},
	{.call = "bind", .reason = "UDP, and a container's own addresses"},
	{.call = "listen", .reason = "published ports", .only_with = NET_GOFER_WITH_LISTENERS},
	{.call = "accept4", .reason = "published ports", .only_with = NET_GOFER_WITH_LISTENERS},
	{.call = "getsockname", .reason = "a container's own addresses"},
	{.call = "getsockopt", .reason = "errors and buffer sizes"},
	{.call = "setsockopt", .reason = "keep-alive, resets and buffer sizes"},
	{.call = "shutdown", .reason = "half-close"},
	{.call = "sendto", .reason = "data"},
	{.call = "recvfrom", .reason = "data"},
	{.call = "sendmsg", .reason = "replies, frames and datagrams"},
	{.call = "recvmsg", .reason = "requests, frames and datagrams"},
	{.call = "close", .reason = "any descriptor"},
	{.call = "epoll_ctl", .reason = "wait for sockets"},
	{.call = "epoll_pwait", .reason = "wait for sockets"},
	{.call = "write", .reason = "denials, and the audit log"},
	{.call = "ppoll", .reason = "whether stderr has room"},

	{.call = "writev", .reason = "DNS over TCP"},
	{.call = "fcntl", .reason = "the resolver's sockets", .conditions = {ARG_INT_IS(1, F_GETFL)}},
	{.call = "fcntl", .reason = "the resolver's sockets",
	 .conditions = {ARG_INT_IS(1, F_SETFL), ARG_MASKED_IS(2, O_NONBLOCK | O_ASYNC, O_NONBLOCK)}},
	{.call = "fcntl", .reason = "the resolver's sockets", .conditions = {ARG_INT_IS(1, F_SETFD)}},
	{.call = "fstat", .reason = "the hosts file"},
	{.call = "pread64", .reason = "the hosts file"},

	{.call = "getrandom", .reason = "TLS, and the ids of queries"},
	{.call = "getpid", .reason = "OpenSSL's check for a fork"},
	{.call = "futex", .reason = "OpenSSL's one-time set-up"},
	{.call = "clock_gettime", .reason = "timeouts, certificates and the audit log"},
	{.call = "gettimeofday", .reason = "OpenSSL's clock, where the vDSO has none"},
	{.call = "brk", .reason = "the heap"},
	{.call = "mmap", .reason = "the heap", .conditions = {DATA_ONLY, ARG_MASKED_IS(3, MAP_ANONYMOUS, MAP_ANONYMOUS)}},
	{.call = "mremap", .reason = "the heap"},
	{.call = "munmap", .reason = "the heap"},
	{.call = "restart_syscall", .reason = "carry on after SIGSTOP"},
	{.call = "exit_group", .reason = "the end"},

	REFUSED("openat", "the time zone, OpenSSL's modules and libc's settings"),
	REFUSED("newfstatat", "the same"),
	REFUSED("stat", "the same"),
	REFUSED("statx", "the same"),
	REFUSED("access", "the same"),
	REFUSED("getuid", "OpenSSL's check for set-id"),
	REFUSED("geteuid", "the same"),
	REFUSED("getgid", "the same"),
	REFUSED("getegid", "the same"),
	REFUSED("uname", "OpenSSL's choice of a source of entropy"),
	REFUSED("sysinfo", "qsort's choice of a method"),
	REFUSED("ioctl", "the resolver's sockets and interfaces"),
	REFUSED("rt_sigprocmask", "newer libcs, as they set up getrandom"),

#ifdef SENTRY_SANITIZE
	{.call = "madvise", .reason = "ASan"},
	{.call = "sigaltstack", .reason = "ASan"},
	{.call = "gettid", .reason = "ASan"},
#else
	REFUSED("madvise", "malloc's hints"),
#endif
};
// clang-format on

const struct filter_table filter_table = {
        .rules = rules,
        .rule_count = ARRAY_SIZE(rules),
        .features = NET_GOFER_WITH_SOCKETS | NET_GOFER_WITH_LISTENERS | NET_GOFER_IN_CONTAINER,
        .matched = SECCOMP_RET_ALLOW,
        .unmatched = SECCOMP_RET_KILL_PROCESS,
};
