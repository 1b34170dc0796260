/*
 * The only code of ours in a workload's process. It is copied to the start of the stub's area, uses neither the
 * workload's stack nor TLS, and is not trusted: the workload may jump into it anywhere.
 */
#include <asm/unistd.h>

#include "platform/stub/layout.h"

#define SECCOMP_SET_MODE_FILTER 1
#define FUTEX_WAIT 0
#define FUTEX_WAKE 1
#define PR_SET_PDEATHSIG 1
#define SIGKILL 9
#define PROT_READ_WRITE 3
#define MAP_SHARED_FIXED 0x11
#define BELOW_FIRST_FRAME 5120

/* Registers by their place in a ucontext. 13 is rax, 16 rip and 17 the flags. */
#define CONTEXT_REGISTER(index) (40 + 8 * (index))
#define SAVED(index) (DIRECT_CONTEXT - MAILBOX_IN_SLOT + CONTEXT_REGISTER(index))
#define SAVED_REGISTERS(X) \
	X(0, r8) X(1, r9) X(2, r10) X(4, r12) X(5, r13) X(6, r14) X(7, r15) X(8, rdi) X(9, rsi) X(10, rbp) \
	X(11, rbx) X(12, rdx) X(15, rsp)
#define STORE(index, name) mov %name, SAVED(index)(%rcx);
#define LOAD(index, name) mov SAVED(index)(%rcx), %name;

	.section .rodata
	.globl stub_code, stub_code_end, stub_start, stub_on_signal, stub_traced_call, stub_traced_compare_and_swap
	.globl stub_direct, stub_direct_check_end, stub_direct_refused, stub_doze_signals
stub_code:

/*
 * stub_start(end of user space, filter flags, struct sock_fprog *, mailbox or NULL): unmaps the program that
 * forked this template, and installs the filter.
 */
stub_start:
	mov %rdi, %r12
	mov %rsi, %r13
	mov %rcx, %rbx

	xor %edi, %edi
	lea stub_code(%rip), %rsi
	mov $__NR_munmap, %eax
	syscall
	test %rax, %rax
	jnz 1f

	lea STUB_AREA_BYTES(%rsi), %rdi
	mov %r12, %rsi
	sub %rdi, %rsi
	mov $__NR_munmap, %eax
	syscall
	test %rax, %rax
	jnz 1f

	mov $SECCOMP_SET_MODE_FILTER, %edi
	mov %r13, %rsi
	mov $__NR_seccomp, %eax
	syscall
1:	test %rbx, %rbx
	jnz report
	int3

/* On the ptrace platform the Sentry sets the registers, and reads them back at the breakpoint. */
stub_traced_call:
	syscall
	int3

stub_traced_compare_and_swap:
	mov %esi, %eax
	lock cmpxchg %edx, (%rdi)
	int3

/*
 * platform_direct_entry, on the seccomp platform. GS points to the mailbox unless the workload has taken it. Only rcx
 * is free to find out with, and the flags must survive.
 */
stub_direct:
	rdgsbase %rcx
	rorx $STUB_AREA_BITS, %rcx, %rcx
	lea 0x7fffffff(%rcx), %ecx /* template.c puts minus the area's number here */
stub_direct_check_end:
	jrcxz 1f
	int3
stub_direct_refused:

1:	rdgsbase %rcx
	mov %rax, SAVED(13)(%rcx)
	mov %r11, SAVED(16)(%rcx)
	SAVED_REGISTERS(STORE)
	lea MAILBOX_SCRATCH + 8(%rcx), %rsp
	pushfq
	popq SAVED(17)(%rcx)

	mov %rcx, %rbx
	mov MAILBOX_FPU_FEATURES(%rbx), %eax
	mov MAILBOX_FPU_FEATURES + 4(%rbx), %edx
	xsave64 DIRECT_FPU - MAILBOX_IN_SLOT(%rbx)
	lea DIRECT_CONTEXT - MAILBOX_IN_SLOT(%rbx), %rdx
	jmp trapped

/* Every other trap is a signal, whose frame lies just below the mailbox. All signals are now blocked. */
stub_on_signal:
	/* An interrupt must not disturb a direct entry, and is dropped. The Sentry repeats it. */
	cmp $STUB_INTERRUPT_SIGNAL, %edi
	jne 1f
	mov CONTEXT_REGISTER(16)(%rdx), %rax
	lea stub_code(%rip), %rcx
	sub %rcx, %rax
	cmp $stub_code_end - stub_code, %rax
	jb restore
1:	mov %rsp, %rbx
	or $STUB_SLOT_BYTES - 1, %rbx
	sub $MAILBOX_BYTES - 1, %rbx

trapped:
	mov %rdx, MAILBOX_CONTEXT(%rbx)
	rdfsbase %rax
	mov %rax, MAILBOX_FS_BASE(%rbx)
	rdgsbase %rax
	mov %rax, MAILBOX_GS_BASE(%rbx)
	rdtsc
	sub MAILBOX_RESUME_TICK(%rbx), %eax
	mov %eax, MAILBOX_RUN_TICKS(%rbx)

	/* While a thread of the Sentry is watching the mailbox, the answer may come without a host call. */
	movl $STATE_POSTED, MAILBOX_STATE(%rbx)
	xor %ecx, %ecx
1:	cmp MAILBOX_SPINS(%rbx), %ecx
	jae 2f
	cmpl $STATE_ANSWERED, MAILBOX_STATE(%rbx)
	je answered
	pause
	inc %ecx
	jmp 1b

2:	cmpl $0, MAILBOX_IS_ESCORTED(%rbx)
	je 4f
	mov $1, %edx
	mov %edx, %eax
	xchg %eax, MAILBOX_BELL(%rbx) /* and the post is seen before the flag is read again */
	cmpl $0, MAILBOX_IS_ESCORTED(%rbx)
	je 4f
	lea MAILBOX_BELL(%rbx), %rdi
	mov $FUTEX_WAKE, %esi
	mov $__NR_futex, %eax
	syscall
3:	mov MAILBOX_STATE(%rbx), %edx
	lea -STATE_POSTED(%rdx), %eax
	cmp $STATE_TAKEN - STATE_POSTED, %eax
	ja 4f
	lea MAILBOX_STATE(%rbx), %rdi
	mov $FUTEX_WAIT, %esi
	xor %r10d, %r10d
	mov $__NR_futex, %eax
	syscall
	jmp 3b

4:	mov $STATE_RINGING, %eax
	xchg %eax, MAILBOX_STATE(%rbx)
	cmp $STATE_ANSWERED, %eax
	jne ring
answered:
	mov MAILBOX_COMMAND(%rbx), %eax
	jmp command

/* Waits for the Sentry, in a call that would be harmless if it ran. */
ring:
	mov $__NR_getppid, %eax
	syscall
command:
	mov %rax, %rcx
	rdtsc
	mov %eax, MAILBOX_RESUME_TICK(%rbx)
	mov %rcx, %rax
	cmp $COMMAND_RETURN, %rax
	je return
	cmp $COMMAND_RESUME, %rax
	jne order

	mov MAILBOX_FS_BASE(%rbx), %rax
	wrfsbase %rax
	mov MAILBOX_GS_BASE(%rbx), %rax
	wrgsbase %rax
	mov MAILBOX_CONTEXT(%rbx), %rdx
restore:
	mov %rdx, %rsp
	mov $__NR_rt_sigreturn, %eax
	syscall
fail:
	ud2

/* Leaves a direct entry as the syscall instruction would, with only rax changed. */
return:
	mov %rbx, %rcx
	mov MAILBOX_RESULT(%rcx), %rax
	mov SAVED(17)(%rcx), %r11
	lea MAILBOX_SCRATCH + 8(%rcx), %rsp
	push %r11
	popfq
	SAVED_REGISTERS(LOAD)
	mov SAVED(16)(%rcx), %rcx
	jmp *%rcx

order:
	mov MAILBOX_ARGUMENTS(%rbx), %rdi
	mov MAILBOX_ARGUMENTS + 8(%rbx), %rsi
	mov MAILBOX_ARGUMENTS + 16(%rbx), %rdx
	cmp $COMMAND_CALL, %rax
	je host_call
	cmp $COMMAND_COMPARE_AND_SWAP, %rax
	jne fail
	mov %esi, %eax
	lock cmpxchg %edx, (%rdi)
	jmp report

host_call:
	mov MAILBOX_ARGUMENTS + 24(%rbx), %r10
	mov MAILBOX_ARGUMENTS + 32(%rbx), %r8
	mov MAILBOX_ARGUMENTS + 40(%rbx), %r9
	mov MAILBOX_CHILD_MAILBOX(%rbx), %r12
	mov MAILBOX_CHILD_TOKEN(%rbx), %r13
	mov MAILBOX_CHILD_MEMFD(%rbx), %r14
	mov MAILBOX_NUMBER(%rbx), %r15
	mov %r15, %rax
	syscall
	cmp $__NR_clone, %r15
	jne report
	test %rax, %rax
	jz child
report:
	mov %rax, MAILBOX_RESULT(%rbx)
	jmp ring

/* A new stub ties its life to the Sentry's, showing its token in an argument that the call ignores. */
child:
	mov %r12, %rbx
	/* After a direct entry signals are open. One must land below the frame that the Sentry has made. */
	lea -BELOW_FIRST_FRAME(%rbx), %rsp
	mov $PR_SET_PDEATHSIG, %edi
	mov $SIGKILL, %esi
	mov %r13, %rdx
	xor %r10d, %r10d
	xor %r8d, %r8d
	xor %r9d, %r9d
	mov $__NR_prctl, %eax
	syscall
	test %rax, %rax
	jnz fail
	test %r14, %r14
	js ring

	/* A copy of an address space replaces its parent's mailboxes before any workload code runs in it. */
	lea stub_code + STUB_SLOT_BYTES(%rip), %rdi
	mov $STUB_AREA_BYTES - STUB_SLOT_BYTES, %esi
	mov $PROT_READ_WRITE, %edx
	mov $MAP_SHARED_FIXED, %r10d
	mov %r14, %r8
	mov $__NR_mmap, %eax
	syscall
	cmp %rdi, %rax
	je ring
	ud2

/* The set of signals that ends a doze. */
	.balign 8
stub_doze_signals:
	.quad 1 << (STUB_INTERRUPT_SIGNAL - 1)

stub_code_end:

	.section .note.GNU-stack, "", @progbits
