/* All the code of ours that runs in the virtual machine. Each part is copied to a page of its own. */
#include "platform/kvm/x86_64/layout.h"

	.section .rodata
	.globl ring0_code, ring0_enter, ring0_code_end
	.globl ring3_code, ring3_direct, ring3_stack_borrowed, ring3_stack_back, ring3_posted, ring3_direct_end
	.globl ring3_compare_and_swap, ring3_swapped, ring3_code_end

/* Whatever brings ring 3 here leaves the guest at once. The address tells the Sentry what it was. */
ring0_code:
	.fill EXIT_COUNT * EXIT_BYTES, 1, 0xf4 /* hlt */

/*
 * Enters ring 3 with fresh translations. It rewrites the page table entries that the log names from position
 * rsi up to rdi (see replay.h), counting its progress at (rbx), and then loads the root in rdx. The stack
 * holds the registers that this uses, and a frame for iretq.
 */
ring0_enter:
	movabs $RING0_BASE + REPLAY_LOG, %rcx
	jmp 2f
1:	mov %esi, %eax
	and $REPLAY_LOG_ENTRIES - 1, %eax
	mov (%rcx, %rax, 8), %rax
	lock orq $0, (%rax)
	inc %rsi
	mov %rsi, (%rbx)
2:	cmp %rdi, %rsi
	jb 1b
	mov %rdx, %cr3
	pop %rax
	pop %rbx
	pop %rcx
	pop %rdx
	pop %rsi
	pop %rdi
	iretq
ring0_code_end:

/* By their place in struct registers. */
#define SAVED(index) %gs:MAILBOX_REGISTERS + 8 * (index)
#define SAVED_RIP SAVED(16)
#define FLAGS_INDEX 18
#define SAVED_RSP SAVED(19)
#define SAVED_FS_BASE SAVED(21)
#define PLAIN_REGISTERS(X) \
	X(0, r15) X(1, r14) X(2, r13) X(3, r12) X(4, rbp) X(5, rbx) X(7, r10) X(8, r9) X(9, r8) X(10, rax) \
	X(12, rdx) X(13, rsi) X(14, rdi)
#define STORE(index, name) mov %name, SAVED(index);

/* The workload may jump into this part anywhere. */
ring3_code:

/*
 * platform_direct_entry. It changes no flag, and no register but rcx, r11 and briefly rsp, so the Sentry can
 * take over at any instruction. To leave the call to the Sentry it faults.
 */
ring3_direct:
	/* GS points to the mailbox, unless there is none or the workload has taken GS. */
	rdgsbase %rcx
	bswap %rcx
	lea 0x810000(%rcx), %ecx /* zero if the upper half was MAILBOXES_ADDRESS's */
	jrcxz 2f
1:	hlt
2:	mov %gs:MAILBOX_SPINS, %ecx
	jrcxz 1b

	PLAIN_REGISTERS(STORE)
	mov %r11, SAVED_RIP
	mov %rsp, SAVED_RSP
	rdfsbase %rcx
	mov %rcx, SAVED_FS_BASE
	rdgsbase %rcx
	lea MAILBOX_REGISTERS + 8 * FLAGS_INDEX + 8(%rcx), %rsp
ring3_stack_borrowed:
	pushfq
	mov SAVED_RSP, %rsp
ring3_stack_back:
	movl $STATE_POSTED, %gs:MAILBOX_STATE

ring3_posted:
	mov %gs:MAILBOX_SPINS, %r11d
1:	mov %gs:MAILBOX_STATE, %ecx
	jrcxz 3f /* STATE_ANSWERED */
	mov %r11, %rcx
	jrcxz 2f
	lea -1(%r11), %r11
	pause
	jmp 1b
2:	hlt
3:	mov %gs:MAILBOX_RESULT, %rax
	mov SAVED(FLAGS_INDEX), %r11
	mov SAVED_RIP, %rcx
	jmp *%rcx
ring3_direct_end:

ring3_compare_and_swap:
	lock cmpxchg %edx, (%rdi)
ring3_swapped:
	hlt
ring3_code_end:

	.section .note.GNU-stack, "", @progbits
