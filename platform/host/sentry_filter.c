/*
 * Every host call that the Sentry can make once it has started. None takes a path or makes a socket or a
 * process. Calls that name a process reach only stubs: ptrace, waitid and setpgid by their own rules,
 * process_vm_* by Landlock or the PID namespace, and the others are allowed only in a PID namespace.
 * The KVM ioctls reach only the sandbox's own machine: /dev/kvm is closed, and none of them makes a
 * descriptor.
 */
#include <elf.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/kvm.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include "base/containers.h"
#include "base/filter.h"
#include "base/notify.h"
#include "platform/host/isolate.h"
#include "platform/stub/bells.h"

#define DATA_ONLY (PROT_READ | PROT_WRITE)
#define MAP_FLAGS                                                                                            \
	(MAP_SHARED | MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_POPULATE)
/* The system's own clocks. Those of processes have negative ids. */
#define SYSTEM_CLOCK ARG_MASKED_IS(0, ~15u, 0)

#define STUBS_IN_NAMESPACE (SENTRY_WITH_STUBS | SENTRY_WITH_PID_NAMESPACE)

// clang-format off
#define BELL_RULE(why, operation) \
	{.call = "futex", .reason = (why), .only_with = SENTRY_WITH_BELLS, \
	 .conditions = {ARG_MASKED_IS(0, -(int64_t)STUB_BELLS_BYTES, SENTRY_BELLS_ADDRESS), ARG_INT_IS(1, operation)}}
#define KVM_RULE(name, why, condition) \
	{.call = (name), .reason = (why), .only_with = SENTRY_WITH_KVM, .conditions = {condition}}
#define PTRACE_RULE(request, ...) \
	{.call = "ptrace", .reason = "drive stubs", .only_with = SENTRY_WITH_PTRACE, \
	 .conditions = {ARG_IS(0, request), __VA_ARGS__}}

static const struct filter_rule rules[] = {
	{.call = "read", .reason = "stdio, signalfd"},
	{.call = "write", .reason = "stdio, the log, eventfd"},
	{.call = "pread64", .reason = "files that the Gofer handed over, memfds"},
	{.call = "pwrite64", .reason = "files that the Gofer handed over, memfds"},
	{.call = "preadv2", .reason = "stdio without waiting"},
	{.call = "pwritev2", .reason = "stdio without waiting, O_APPEND"},
	{.call = "lseek", .reason = "stdio's offset, holes"},
	{.call = "ioctl", .reason = "how much stdin holds", .conditions = {ARG_INT_IS(1, FIONREAD)}},
	{.call = "fstat", .reason = "the size of an open file"},
	{.call = "ftruncate", .reason = "open files, memfds"},
	{.call = "fallocate", .reason = "open files, memfds"},
	{.call = "fsync", .reason = "open files"},
	{.call = "fdatasync", .reason = "open files"},
	{.call = "sync_file_range", .reason = "open files"},
	{.call = "fadvise64", .reason = "open files"},
	{.call = "close", .reason = "any descriptor"},
	{.call = "fcntl", .reason = "seal memfds", .conditions = {ARG_INT_IS(1, F_ADD_SEALS)}},
	{.call = "fcntl", .reason = "seal memfds", .conditions = {ARG_INT_IS(1, F_GET_SEALS)}},
	{.call = "fcntl", .reason = "keep a mapped file", .conditions = {ARG_INT_IS(1, F_DUPFD_CLOEXEC)}},
	{.call = "memfd_create", .reason = "mailboxes, shared memory",
	 .conditions = {ARG_WITHIN(1, MFD_CLOEXEC | MFD_ALLOW_SEALING)}},

	{.call = "sendmsg", .reason = "the Gofer, the warden and the launcher"},
	{.call = "recvmsg", .reason = "the Gofer, the warden and the launcher"},
	{.call = "ppoll", .reason = "is a descriptor ready"},
	{.call = "epoll_ctl", .reason = "wait for descriptors"},
	{.call = "epoll_pwait", .reason = "wait for descriptors"},
	{.call = "timerfd_settime", .reason = "timers"},
	{.call = "clock_gettime", .reason = "clocks", .conditions = {SYSTEM_CLOCK}},
	{.call = "getrandom", .reason = "random numbers"},
	{.call = "restart_syscall", .reason = "carry on after SIGSTOP"},
	{.call = "exit_group", .reason = "the end"},

	{.call = "brk", .reason = "the heap"},
	{.call = "mmap", .reason = "the heap, stacks, mailboxes",
	 .conditions = {ARG_WITHIN(2, DATA_ONLY), ARG_WITHIN(3, MAP_FLAGS)}},
	{.call = "mprotect", .reason = "stack guards", .conditions = {ARG_WITHIN(2, DATA_ONLY)}},
	{.call = "mremap", .reason = "the heap", .conditions = {ARG_WITHIN(3, MREMAP_MAYMOVE)}},
	{.call = "munmap", .reason = "the heap, stacks, mailboxes"},
	{.call = "madvise", .reason = "the heap", .conditions = {ARG_INT_IS(2, MADV_DONTNEED)}},
	{.call = "futex", .reason = "locks", .conditions = {ARG_INT_IS(1, FUTEX_WAIT_PRIVATE)}},
	{.call = "futex", .reason = "locks", .conditions = {ARG_INT_IS(1, FUTEX_WAKE_PRIVATE)}},
	BELL_RULE("wait for an escorted stub", FUTEX_WAIT),
	BELL_RULE("answer an escorted stub", FUTEX_WAKE),
	{.call = "futex", .reason = "idle workers",
	 .conditions = {ARG_MASKED_IS(1, ~(uint32_t)FUTEX_CLOCK_REALTIME, FUTEX_WAIT_BITSET_PRIVATE)}},

	{.call = "process_vm_readv", .reason = "copy from workload memory"},
	{.call = "process_vm_writev", .reason = "copy to workload memory"},

	/* Never SECCOMP_IOCTL_NOTIF_ADDFD, which could replace a descriptor of the Gofer's. */
	{.call = "ioctl", .reason = "hear from stubs and the Gofer", .conditions = {ARG_INT_IS(1, SECCOMP_IOCTL_NOTIF_RECV)}},
	{.call = "ioctl", .reason = "answer them", .conditions = {ARG_INT_IS(1, SECCOMP_IOCTL_NOTIF_SEND)}},
	{.call = "ioctl", .reason = "choose where they wake", .conditions = {ARG_INT_IS(1, NOTIFY_SET_FLAGS)}},

	{.call = "waitid", .reason = "reap stubs", .only_with = SENTRY_WITH_STUBS},
	{.call = "setpgid", .reason = "keep track of stubs' children", .only_with = SENTRY_WITH_STUBS},

	{.call = "kill", .reason = "interrupt and end stubs", .only_with = STUBS_IN_NAMESPACE},
	{.call = "clock_gettime", .reason = "stubs' processor time", .only_with = STUBS_IN_NAMESPACE},
	{.call = "pidfd_open", .reason = "name a stub to the warden", .only_with = STUBS_IN_NAMESPACE},

	KVM_RULE("ioctl", "run the guest", ARG_INT_IS(1, KVM_RUN)),
	KVM_RULE("ioctl", "switch threads", ARG_INT_IS(1, KVM_GET_XSAVE)),
	KVM_RULE("ioctl", "switch threads", ARG_INT_IS(1, KVM_SET_XSAVE)),
	KVM_RULE("ioctl", "give the guest memory", ARG_INT_IS(1, KVM_SET_USER_MEMORY_REGION)),
	KVM_RULE("madvise", "fault pages in", ARG_INT_IS(2, MADV_POPULATE_READ)),
	KVM_RULE("madvise", "fault pages in", ARG_INT_IS(2, MADV_POPULATE_WRITE)),
	KVM_RULE("clock_gettime", "vCPUs' processor time", ARG_MASKED_IS(0, 7, THREAD_CLOCK_BITS)),
	{.call = "timer_settime", .reason = "interrupt vCPUs", .only_with = SENTRY_WITH_KVM},
	{.call = "mincore", .reason = "which pages of a mapped file are cached", .only_with = SENTRY_WITH_KVM},

	PTRACE_RULE(PTRACE_SYSEMU),
	PTRACE_RULE(PTRACE_CONT),
	PTRACE_RULE(PTRACE_GETREGS),
	PTRACE_RULE(PTRACE_SETREGS),
	PTRACE_RULE(PTRACE_GETSIGINFO),
	PTRACE_RULE(PTRACE_GET_SYSCALL_INFO),
	PTRACE_RULE(PTRACE_GETREGSET, ARG_IS(2, NT_X86_XSTATE)),
	PTRACE_RULE(PTRACE_SETREGSET, ARG_IS(2, NT_X86_XSTATE)),

#ifdef SENTRY_SANITIZE
	{.call = "mmap", .reason = "ASan", .conditions = {ARG_WITHIN(2, DATA_ONLY)}},
	{.call = "madvise", .reason = "ASan"},
	{.call = "sched_yield", .reason = "ASan"},
	{.call = "sigaltstack", .reason = "ASan"},
	{.call = "rt_sigprocmask", .reason = "ASan"},
	{.call = "getpid", .reason = "ASan"},
	{.call = "gettid", .reason = "ASan"},
#endif
};
// clang-format on

const struct filter_table filter_table = {
        .rules = rules,
        .rule_count = ARRAY_SIZE(rules),
        .features = SENTRY_WITH_PID_NAMESPACE | SENTRY_WITH_PTRACE | SENTRY_WITH_KVM | SENTRY_WITH_STUBS |
                    SENTRY_WITH_BELLS,
        .matched = SECCOMP_RET_ALLOW,
#ifdef SENTRY_SANITIZE
        /* A sanitizer tries many calls while it prints its report. */
        .unmatched = SECCOMP_RET_ERRNO | EPERM,
#else
        .unmatched = SECCOMP_RET_KILL_PROCESS,
#endif
};
