/*
 * The only code of ours in a workload's process. It is copied to the start of the stub's area, uses no stack and no
 * TLS, and is not trusted: the workload may jump into it anywhere. A trap that it cannot handle is fatal, since it
 * runs with all signals blocked.
 */
#include <asm/unistd.h>

#include "platform/stub/layout.h"

#define SECCOMP_SET_MODE_FILTER 1
#define PR_SET_PDEATHSIG 1
#define SIGKILL 9
#define PROT_READ_WRITE 3
#define MAP_SHARED_FIXED 0x11

	.section .rodata
	.globl stub_code, stub_code_end, stub_start, stub_on_signal, stub_traced_call, stub_traced_compare_and_swap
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

/* On the seccomp platform every trap is a signal. Its frame, which the Sentry reads, lies just below the mailbox. */
stub_on_signal:
	mov %rsp, %rbx
	or $STUB_SLOT_BYTES - 1, %rbx
	sub $MAILBOX_BYTES - 1, %rbx
	rdfsbase %rax
	mov %rax, MAILBOX_FS_BASE(%rbx)
	rdgsbase %rax
	mov %rax, MAILBOX_GS_BASE(%rbx)

/* Waits for the Sentry, in a call that would be harmless if it ran. */
ring:
	mov $__NR_getppid, %eax
	syscall
	cmp $COMMAND_RESUME, %rax
	jne order

	mov MAILBOX_FS_BASE(%rbx), %rax
	wrfsbase %rax
	mov MAILBOX_GS_BASE(%rbx), %rax
	wrgsbase %rax
	mov MAILBOX_CONTEXT(%rbx), %rsp
	mov $__NR_rt_sigreturn, %eax
	syscall
fail:
	ud2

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

stub_code_end:

	.section .note.GNU-stack, "", @progbits
