/*
 * The only code of ours in a workload's process. It is copied to the start of the stub's area, uses neither the
 * workload's stack nor TLS, and is not trusted: the workload may jump into it anywhere.
 */
#include <asm/unistd.h>

#include "platform/stub/layout.h"

#define SECCOMP_SET_MODE_FILTER 1
#define FUTEX_WAIT 0
#define FUTEX_WAKE 1
#define ALL_WAITERS 0x7fffffff
#define PR_SET_PDEATHSIG 1
#define SIGKILL 9
#define PROT_READ_WRITE 3
#define MAP_SHARED_FIXED 0x11
#define PAGE_BYTES 4096
#define COPY_INSTRUCTION_BYTES 2
#define BELOW_FIRST_FRAME 5120
/* Linux keeps the number of the core in the low bits of this segment's limit. */
#define CORE_SEGMENT 0x7b
#define CORE_BITS 0xfff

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
	mov %rax, SAVED(CONTEXT_RAX)(%rcx)
	mov %r11, SAVED(CONTEXT_RIP)(%rcx)
	SAVED_REGISTERS(STORE)
	lea MAILBOX_SCRATCH + 8(%rcx), %rsp
	pushfq
	popq SAVED(CONTEXT_FLAGS)(%rcx)

	mov %rcx, %rbx
	cld

	/* The input parcel ends with its page, so it is read whole or not at all. */
	xor %edx, %edx
	cmp $PARCEL_HINT_COUNT, %rax
	jae 2f
	movzbl PARCEL_HINTS - MAILBOX_IN_SLOT(%rbx, %rax), %eax
	test %eax, %eax
	jz 2f
	mov SAVED(0)(%rbx, %rax, 8), %rsi
	cmp $PAGE_BYTES, %rsi
	jb 2f
	mov %rsi, MAILBOX_PARCEL_ADDRESS(%rbx)
	mov %esi, %edx
	or $-PAGE_BYTES, %edx
	neg %edx
	mov $PARCEL_INPUT_BYTES, %ecx
	cmp %ecx, %edx
	cmova %ecx, %edx
	mov %edx, %ecx
	lea PARCEL_INPUT - MAILBOX_IN_SLOT(%rbx), %rdi
input_copy:
	rep movsb
	jrcxz 2f
	xor %edx, %edx
2:	mov %edx, MAILBOX_PARCEL_LENGTH(%rbx)

	mov MAILBOX_FPU_FEATURES(%rbx), %eax
	mov MAILBOX_FPU_FEATURES + 4(%rbx), %edx
	xsave64 DIRECT_FPU - MAILBOX_IN_SLOT(%rbx)
	lea DIRECT_CONTEXT - MAILBOX_IN_SLOT(%rbx), %rdx
	jmp trapped

/* Every other trap is a signal, whose frame lies just below the mailbox. All signals are now blocked. */
stub_on_signal:
	mov CONTEXT_REGISTER(CONTEXT_RIP)(%rdx), %rax
	lea stub_code(%rip), %rcx
	sub %rcx, %rax
	cmp $stub_code_end - stub_code, %rax
	jae 2f
	/* An interrupt must not disturb a direct entry, and is dropped. The Sentry repeats it. */
	cmp $STUB_INTERRUPT_SIGNAL, %edi
	je restore
	/* A fault ends the copy of a parcel. */
	cmp $input_copy - stub_code, %rax
	je 1f
	cmp $output_copy - stub_code, %rax
	jne 2f
1:	addq $COPY_INSTRUCTION_BYTES, CONTEXT_REGISTER(CONTEXT_RIP)(%rdx)
	jmp restore
2:	mov %rsp, %rbx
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

2:	mov MAILBOX_BELL(%rbx), %rdi
	test %rdi, %rdi
	jz 4f
	mov $CORE_SEGMENT, %eax
	lsl %eax, %eax
	and $CORE_BITS, %eax
	mov %eax, MAILBOX_CORE(%rbx)
	mov $1, %eax
	xchg %eax, BELL_IS_RUNG(%rdi) /* and the post is seen before the address is read again */
	cmp MAILBOX_BELL(%rbx), %rdi
	jne 4f
	mov $FUTEX_WAKE, %esi
	mov $ALL_WAITERS, %edx
	mov $__NR_futex, %eax
	syscall

	/* The escort has usually answered by now. After one sleep the call is rung in, whatever ended that. */
	cmpl $STATE_ANSWERED, MAILBOX_STATE(%rbx)
	je answered
	add $BELL_HAS_SLEEPER, %rdi
	mov $1, %edx
	mov %edx, %eax
	xchg %eax, (%rdi)
	mov MAILBOX_STATE(%rbx), %eax
	sub $STATE_POSTED, %eax
	cmp $STATE_TAKEN - STATE_POSTED, %eax
	ja 4f
	mov $FUTEX_WAIT, %esi
	lea escort_patience(%rip), %r10
	mov $__NR_futex, %eax
	syscall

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
	mov MAILBOX_PARCEL_LENGTH(%rbx), %ecx
	jrcxz 1f
	mov MAILBOX_PARCEL_ADDRESS(%rbx), %rdi
	lea PARCEL_OUTPUT - MAILBOX_IN_SLOT(%rbx), %rsi
output_copy:
	rep movsb
1:	mov %rbx, %rcx
	mov MAILBOX_RESULT(%rcx), %rax
	mov SAVED(CONTEXT_FLAGS)(%rcx), %r11
	lea MAILBOX_SCRATCH + 8(%rcx), %rsp
	push %r11
	popfq
	SAVED_REGISTERS(LOAD)
	mov SAVED(CONTEXT_RIP)(%rcx), %rcx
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

/* A struct timespec. */
escort_patience:
	.quad 0, 100000000

stub_code_end:

	.section .note.GNU-stack, "", @progbits
