/* A vCPU as an x86-64 processor: its descriptor tables and control registers, and entering ring 3. */
#pragma once

#include <linux/kvm.h>
#include <stdbool.h>

#include "platform/kvm/x86_64/layout.h"
#include "platform/kvm/x86_64/tables.h"

#define RING0_CS 0x10
#define RING3_CS_32_BIT 0x23

/* Those that struct registers and struct kvm_regs both have. */
// clang-format off
#define GENERAL_REGISTERS(X) \
	X(rax) X(rbx) X(rcx) X(rdx) X(rsi) X(rdi) X(rsp) X(rbp) X(r8) X(r9) X(r10) X(r11) X(r12) X(r13) X(r14) \
	X(r15) X(rip) X(rflags)
// clang-format on

/* What the processor pushes for an exception. */
struct exception_frame {
	uint64_t error_code; /* only for some */
	uint64_t rip, cs, rflags, rsp, ss;
};

/* The state of a thread that struct registers has no room for, and that survives preemption. */
struct thread_context {
	struct kvm_segment ds, es, fs, gs;
	struct kvm_xsave *fpu;
};

struct processor {
	int fd;
	struct kvm_run *run;
	struct processor_page *page;
	struct kvm_sregs model;
	uint64_t tables_version; /* of the translations that it may hold */
};

/* Fills the fixed pages that all processors share. */
void processors_init(void);
MUST_CHECK int processor_create(struct processor *processor, unsigned number, size_t run_bytes);

/* A context in its initial state, but for the FPU's. */
MUST_CHECK int thread_context_init(struct thread_context *context);

/* Readies the next KVM_RUN. The registers have been sanitised, and rip is canonical. */
void processor_prepare(struct processor *processor, const struct registers *registers,
                       const struct thread_context *context, struct tables *tables);
/* Follows each processor_prepare, whether or not the processor ran. */
void processor_finish(struct processor *processor);

/* Whether it stopped before it had reached ring 3. */
bool processor_is_entering(const struct processor *processor);
/* Whether it stopped between raising an exception and taking it. Needs no lock. */
bool processor_is_delivering(const struct processor *processor);
const struct exception_frame *processor_frame(const struct processor *processor);

/* These are for a processor that is outside the guest. */
void processor_fpu_save(const struct processor *processor, struct thread_context *context);
MUST_CHECK int processor_fpu_load(const struct processor *processor, const struct thread_context *context);

/* `image` has platform_fpu_size() bytes, and has been checked. */
void thread_context_fpu_set(struct thread_context *context, const void *image);
