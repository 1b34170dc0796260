/* Creating processes and waiting for them, as the workload sees it. */
#pragma once

#include "abi/types.h"

#define LX_CLONE_SIGNAL_MASK 0xffULL
#define LX_CLONE_NEWTIME 0x80ULL
#define LX_CLONE_VM 0x100ULL
#define LX_CLONE_FS 0x200ULL
#define LX_CLONE_FILES 0x400ULL
#define LX_CLONE_SIGHAND 0x800ULL
#define LX_CLONE_PIDFD 0x1000ULL
#define LX_CLONE_PTRACE 0x2000ULL
#define LX_CLONE_VFORK 0x4000ULL
#define LX_CLONE_PARENT 0x8000ULL
#define LX_CLONE_THREAD 0x10000ULL
#define LX_CLONE_NEWNS 0x20000ULL
#define LX_CLONE_SYSVSEM 0x40000ULL
#define LX_CLONE_SETTLS 0x80000ULL
#define LX_CLONE_PARENT_SETTID 0x100000ULL
#define LX_CLONE_CHILD_CLEARTID 0x200000ULL
#define LX_CLONE_DETACHED 0x400000ULL
#define LX_CLONE_UNTRACED 0x800000ULL
#define LX_CLONE_CHILD_SETTID 0x1000000ULL
#define LX_CLONE_NEWCGROUP 0x2000000ULL
#define LX_CLONE_NEWUTS 0x4000000ULL
#define LX_CLONE_NEWIPC 0x8000000ULL
#define LX_CLONE_NEWUSER 0x10000000ULL
#define LX_CLONE_NEWPID 0x20000000ULL
#define LX_CLONE_NEWNET 0x40000000ULL
#define LX_CLONE_IO 0x80000000ULL
#define LX_CLONE_CLEAR_SIGHAND 0x100000000ULL
#define LX_CLONE_INTO_CGROUP 0x200000000ULL

#define LX_CLONE_ARGS_MIN_BYTES 64
struct lx_clone_args {
	uint64_t flags;
	guest_addr pidfd;
	guest_addr child_tid;
	guest_addr parent_tid;
	uint64_t exit_signal;
	guest_addr stack;
	uint64_t stack_size;
	uint64_t tls;
	guest_addr set_tid;
	uint64_t set_tid_size;
	uint64_t cgroup;
};

#define LX_WNOHANG 0x1U
#define LX_WSTOPPED 0x2U
#define LX_WEXITED 0x4U
#define LX_WCONTINUED 0x8U
#define LX_WNOWAIT 0x1000000U
#define LX_WNOTHREAD 0x20000000U
#define LX_WALL 0x40000000U
#define LX_WCLONE 0x80000000U

#define LX_P_ALL 0
#define LX_P_PID 1
#define LX_P_PGID 2
#define LX_P_PIDFD 3

/* A wait status. That of a process which a signal killed is the signal's number. */
#define LX_STATUS_EXITED(code) (((code)&0xff) << 8)
#define LX_STATUS_STOPPED(signal) (((signal) << 8) | 0x7f)
#define LX_STATUS_CONTINUED 0xffff
#define LX_STATUS_DUMPED 0x80
#define LX_STATUS_SIGNAL(status) ((status)&0x7f)
#define LX_STATUS_CODE(status) ((status) >> 8)

#define LX_PIDFD_THREAD 0x80U
#define LX_PIDFD_NONBLOCK 0x800U
#define LX_PIDFD_SIGNAL_THREAD 0x1U
#define LX_PIDFD_SIGNAL_THREAD_GROUP 0x2U
#define LX_PIDFD_SIGNAL_PROCESS_GROUP 0x4U

#define LX_PIDFD_GET_CGROUP_NAMESPACE 0xff01U
#define LX_PIDFD_GET_IPC_NAMESPACE 0xff02U
#define LX_PIDFD_GET_MNT_NAMESPACE 0xff03U
#define LX_PIDFD_GET_NET_NAMESPACE 0xff04U
#define LX_PIDFD_GET_PID_NAMESPACE 0xff05U
#define LX_PIDFD_GET_PID_FOR_CHILDREN_NAMESPACE 0xff06U
#define LX_PIDFD_GET_TIME_NAMESPACE 0xff07U
#define LX_PIDFD_GET_TIME_FOR_CHILDREN_NAMESPACE 0xff08U
#define LX_PIDFD_GET_USER_NAMESPACE 0xff09U
#define LX_PIDFD_GET_UTS_NAMESPACE 0xff0aU

#define LX_KCMP_FILE 0
#define LX_KCMP_VM 1
#define LX_KCMP_FILES 2
#define LX_KCMP_FS 3
#define LX_KCMP_SIGHAND 4
#define LX_KCMP_IO 5
#define LX_KCMP_SYSVSEM 6
#define LX_KCMP_EPOLL_TFD 7
