/* Signals as the workload sees them. */
#pragma once

#include "abi/types.h"

#define LX_SIGHUP 1
#define LX_SIGINT 2
#define LX_SIGQUIT 3
#define LX_SIGILL 4
#define LX_SIGTRAP 5
#define LX_SIGABRT 6
#define LX_SIGBUS 7
#define LX_SIGFPE 8
#define LX_SIGKILL 9
#define LX_SIGUSR1 10
#define LX_SIGSEGV 11
#define LX_SIGUSR2 12
#define LX_SIGPIPE 13
#define LX_SIGALRM 14
#define LX_SIGTERM 15
#define LX_SIGSTKFLT 16
#define LX_SIGCHLD 17
#define LX_SIGCONT 18
#define LX_SIGSTOP 19
#define LX_SIGTSTP 20
#define LX_SIGTTIN 21
#define LX_SIGTTOU 22
#define LX_SIGURG 23
#define LX_SIGXCPU 24
#define LX_SIGXFSZ 25
#define LX_SIGVTALRM 26
#define LX_SIGPROF 27
#define LX_SIGWINCH 28
#define LX_SIGIO 29
#define LX_SIGPWR 30
#define LX_SIGSYS 31
#define LX_SIGRTMIN 32
#define LX_SIGNAL_MAX 64

typedef uint64_t lx_sigset;
#define LX_SIGNAL_BIT(number) ((lx_sigset)1 << ((number)-1))

#define LX_SIG_BLOCK 0
#define LX_SIG_UNBLOCK 1
#define LX_SIG_SETMASK 2

#define LX_SIG_DFL 0
#define LX_SIG_IGN 1

#define LX_SA_NOCLDSTOP 0x1U
#define LX_SA_NOCLDWAIT 0x2U
#define LX_SA_SIGINFO 0x4U
#define LX_SA_EXPOSE_TAGBITS 0x800U
#define LX_SA_RESTORER 0x04000000U
#define LX_SA_ONSTACK 0x08000000U
#define LX_SA_RESTART 0x10000000U
#define LX_SA_NODEFER 0x40000000U
#define LX_SA_RESETHAND 0x80000000U

struct lx_sigaction {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	lx_sigset mask;
};

#define LX_SS_ONSTACK 1U
#define LX_SS_DISABLE 2U
#define LX_SS_AUTODISARM 0x80000000U
#define LX_MINSIGSTKSZ 2048

struct lx_signal_stack {
	guest_addr base;
	uint32_t flags;
	uint32_t padding;
	uint64_t size;
};

/* Values of a siginfo's code: for any signal, then for particular ones. */
#define LX_SI_USER 0
#define LX_SI_KERNEL 0x80
#define LX_SI_QUEUE (-1)
#define LX_SI_TIMER (-2)
#define LX_SI_MESGQ (-3)
#define LX_SI_ASYNCIO (-4)
#define LX_SI_SIGIO (-5)
#define LX_SI_TKILL (-6)

#define LX_SEGV_MAPERR 1
#define LX_SEGV_ACCERR 2
#define LX_BUS_ADRALN 1
#define LX_BUS_ADRERR 2
#define LX_TRAP_BRKPT 1
#define LX_TRAP_TRACE 2
#define LX_SYS_SECCOMP 1

#define LX_CLD_EXITED 1
#define LX_CLD_KILLED 2
#define LX_CLD_DUMPED 3
#define LX_CLD_TRAPPED 4
#define LX_CLD_STOPPED 5
#define LX_CLD_CONTINUED 6

/* POLL_IN and the like. */
#define LX_SIGIO_IN 1
#define LX_SIGIO_OUT 2
#define LX_SIGIO_MSG 3
#define LX_SIGIO_ERR 4
#define LX_SIGIO_PRI 5
#define LX_SIGIO_HUP 6

/* The part of a siginfo that has meaning. In the workload's memory, zeros follow up to LX_SIGINFO_BYTES. */
#define LX_SIGINFO_BYTES 128
struct lx_siginfo {
	int32_t number;
	int32_t error;
	int32_t code;
	int32_t padding;
	union {
		uint64_t words[4];
		struct {
			int32_t pid;
			uint32_t uid;
			uint64_t value;
		} sender;
		struct {
			int32_t id;
			int32_t overrun;
			uint64_t value;
		} timer;
		struct {
			int32_t pid;
			uint32_t uid;
			int32_t status;
			int32_t padding;
			int64_t user_ticks;
			int64_t system_ticks;
		} child;
		struct {
			guest_addr address;
		} fault;
		struct {
			int64_t band;
			int32_t fd;
			int32_t padding;
		} poll;
		struct {
			guest_addr address;
			int32_t number;
			uint32_t architecture;
		} call;
	};
};

struct lx_padded_siginfo {
	struct lx_siginfo info;
	uint8_t zeros[LX_SIGINFO_BYTES - sizeof(struct lx_siginfo)];
};

#define LX_SIGEV_SIGNAL 0
#define LX_SIGEV_NONE 1
#define LX_SIGEV_THREAD 2
#define LX_SIGEV_THREAD_ID 4

struct lx_sigevent {
	uint64_t value;
	int32_t number;
	int32_t notify;
	int32_t thread_id;
	int32_t padding[11];
};

struct lx_signalfd_siginfo {
	uint32_t number;
	int32_t error;
	int32_t code;
	uint32_t pid;
	uint32_t uid;
	int32_t fd;
	uint32_t timer_id;
	uint32_t band;
	uint32_t overrun;
	uint32_t trap_number;
	int32_t status;
	int32_t value_integer;
	uint64_t value_pointer;
	uint64_t user_ticks;
	uint64_t system_ticks;
	uint64_t address;
	uint16_t address_lsb;
	uint16_t padding;
	int32_t call_number;
	uint64_t call_address;
	uint32_t call_architecture;
	uint8_t reserved[28];
};
