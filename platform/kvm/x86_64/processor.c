#include "platform/kvm/x86_64/processor.h"

#include <asm/processor-flags.h>
#include <string.h>
#include <sys/mman.h>

#include "base/containers.h"
#include "base/host.h"
#include "base/memory.h"
#include "platform/kvm/machine.h"
#include "platform/kvm/x86_64/cpuid.h"
#include "platform/kvm/x86_64/exceptions.h"
#include "platform/kvm/x86_64/replay.h"
#include "platform/platform.h"

#define MSR_STAR 0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_CSTAR 0xc0000083
#define MSR_SYSCALL_MASK 0xc0000084
#define EFER_SYSCALL (1 << 0)
#define EFER_LONG_MODE (1 << 8 | 1 << 10)
#define EFER_NO_EXECUTE (1 << 11)

/* The selectors are Linux's, since programs can see them. */
#define RING0_SS 0x18
#define TASK_SELECTOR 0x40
#define NUMBER_SELECTOR 0x7b /* its limit is the processor's number, for the vDSO */
#define DESCRIPTOR_COUNT 16

#define TYPE_DATA 3
#define TYPE_CODE 11
#define TYPE_BUSY_TASK 11
#define TYPE_INTERRUPT_GATE 14

#define XSAVE_FEATURES_OFFSET 512

struct __attribute__((packed)) task_state {
	uint32_t reserved;
	uint64_t ring_stacks[4];
	uint64_t exception_stacks[7];
	uint8_t unused[10];
	uint16_t port_map_offset; /* beyond the limit, so that ring 3 may use no port */
};

struct gate {
	uint16_t address_low;
	uint16_t selector;
	uint8_t stack_number;
	uint8_t attributes;
	uint16_t address_middle;
	uint64_t address_high;
};

struct processor_page {
	uint64_t descriptors[DESCRIPTOR_COUNT];
	struct task_state task_state;
	uint64_t replayed;
	/* The stack of ring0_enter. */
	struct entry_stack {
		uint64_t rax, rbx, rcx, rdx, rsi, rdi;
		uint64_t rip, cs, rflags, rsp, ss;
	} entry;
	/* Every exception starts on this stack afresh, and its handler pushes nothing. */
	_Alignas(16) struct exception_frame frame;
};

static uint64_t ring0_pointer(const void *pointer)
{
	return RING0_BASE + machine_physical(pointer);
}

void processors_init(void)
{
	memcpy(machine_pointer(RING0_CODE), ring0_code,
	       ring0_address(ring0_code_end) - ring0_exit_address(0));
	memcpy(machine_pointer(RING3_CODE), ring3_code, ring3_address(ring3_code_end) - RING3_CODE_ADDRESS);
	struct gate *gates = machine_pointer(RING0_GATES);
	for (unsigned vector = 0; vector < EXCEPTION_COUNT; vector++) {
		const uint64_t address = ring0_exit_address(vector);
		const unsigned ring = vector == VECTOR_BREAKPOINT || vector == VECTOR_OVERFLOW ? 3 : 0;
		gates[vector] = (struct gate){.address_low = address,
		                              .selector = RING0_CS,
		                              .stack_number = 1,
		                              .attributes = 0x80 | ring << 5 | TYPE_INTERRUPT_GATE,
		                              .address_middle = address >> 16,
		                              .address_high = address >> 32};
	}
}

static struct kvm_segment flat_segment(uint16_t selector)
{
	const bool is_64_bit = selector == RING0_CS || selector == LX_USER_CS;
	return (struct kvm_segment){.limit = UINT32_MAX,
	                            .selector = selector,
	                            .type = is_64_bit || selector == RING3_CS_32_BIT ? TYPE_CODE : TYPE_DATA,
	                            .present = 1,
	                            .dpl = selector & 3,
	                            .db = !is_64_bit,
	                            .s = 1,
	                            .l = is_64_bit,
	                            .g = 1};
}

/* For a segment whose base is zero. */
static void descriptor_add(struct processor_page *page, struct kvm_segment segment)
{
	const uint64_t limit = segment.g ? segment.limit / LX_PAGE_SIZE : segment.limit;
	const uint64_t access = segment.type | segment.s << 4 | segment.dpl << 5 | segment.present << 7;
	const uint64_t flags = segment.l << 1 | segment.db << 2 | segment.g << 3;
	page->descriptors[segment.selector / sizeof(uint64_t)] =
	        (limit & 0xffff) | access << 40 | (limit >> 16) << 48 | flags << 52;
}

static void page_fill(struct processor_page *page, unsigned number)
{
	const uint16_t selectors[] = {RING0_CS, RING0_SS, RING3_CS_32_BIT, LX_USER_SS, LX_USER_CS};
	for (size_t i = 0; i < ARRAY_SIZE(selectors); i++)
		descriptor_add(page, flat_segment(selectors[i]));
	struct kvm_segment numbered = flat_segment(NUMBER_SELECTOR);
	numbered.limit = number;
	numbered.g = 0;
	descriptor_add(page, numbered);
	page->task_state.exception_stacks[0] = ring0_pointer(&page->frame + 1);
	page->task_state.port_map_offset = sizeof page->task_state;
}

static int model_make(struct processor *processor)
{
	const struct processor_page *page = processor->page;
	struct kvm_sregs *model = &processor->model;
	TRY(host_call(SYS_ioctl, processor->fd, KVM_GET_SREGS, model));
	model->cr0 = X86_CR0_PE | X86_CR0_MP | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_AM | X86_CR0_PG;
	model->cr4 = X86_CR4_PAE | X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT | X86_CR4_OSXSAVE |
	             (guest_features.has_fsgsbase ? X86_CR4_FSGSBASE : 0);
	model->efer = EFER_SYSCALL | EFER_LONG_MODE | EFER_NO_EXECUTE;
	model->gdt = (struct kvm_dtable){.base = ring0_pointer(page->descriptors),
	                                 .limit = sizeof page->descriptors - 1};
	model->idt = (struct kvm_dtable){.base = RING0_BASE + RING0_GATES,
	                                 .limit = EXCEPTION_COUNT * sizeof(struct gate) - 1};
	model->tr = (struct kvm_segment){.base = ring0_pointer(&page->task_state),
	                                 .limit = sizeof page->task_state - 1,
	                                 .selector = TASK_SELECTOR,
	                                 .type = TYPE_BUSY_TASK,
	                                 .present = 1};
	model->ldt = (struct kvm_segment){.unusable = 1};
	model->cs = flat_segment(RING0_CS);
	model->ss = flat_segment(RING0_SS);
	return host_call(SYS_ioctl, processor->fd, KVM_SET_SREGS, model);
}

static int msr_set(int fd, uint32_t index, uint64_t value)
{
	union {
		struct kvm_msrs list;
		uint8_t room[sizeof(struct kvm_msrs) + sizeof(struct kvm_msr_entry)];
	} request = {.list.nmsrs = 1};
	request.list.entries[0] = (struct kvm_msr_entry){.index = index, .data = value};
	return TRY(host_call(SYS_ioctl, fd, KVM_SET_MSRS, &request)) == 1 ? 0 : -ENOTSUP;
}

static int controls_set(int fd)
{
	const struct kvm_xcrs features = {.nr_xcrs = 1, .xcrs[0].value = guest_features.fpu_features};
	TRY(host_call(SYS_ioctl, fd, KVM_SET_XCRS, &features));
	TRY(msr_set(fd, MSR_STAR, (uint64_t)RING3_CS_32_BIT << 48 | (uint64_t)RING0_CS << 32));
	TRY(msr_set(fd, MSR_LSTAR, ring0_exit_address(EXIT_SYSCALL)));
	TRY(msr_set(fd, MSR_CSTAR, ring0_exit_address(EXIT_SYSCALL_32_BIT)));
	TRY(msr_set(fd, MSR_SYSCALL_MASK, LX_FLAGS_USER | X86_EFLAGS_IF | X86_EFLAGS_NT));

	/* The vDSO computes the clocks from the host's counter. */
	const uint64_t offset = 0;
	const struct kvm_device_attr counter = {
	        .group = KVM_VCPU_TSC_CTRL, .attr = KVM_VCPU_TSC_OFFSET, .addr = (uintptr_t)&offset};
	return host_call(SYS_ioctl, fd, KVM_SET_DEVICE_ATTR, &counter);
}

int processor_create(struct processor *processor, unsigned number, size_t run_bytes)
{
	processor->fd = TRY(host_call(SYS_ioctl, machine.fd, KVM_CREATE_VCPU, number));
	processor->run = (struct kvm_run *)TRY(
	        host_call(SYS_mmap, NULL, run_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, processor->fd, 0));
	processor->run->kvm_valid_regs = KVM_SYNC_X86_REGS | KVM_SYNC_X86_SREGS | KVM_SYNC_X86_EVENTS;
	processor->page = machine_pointer(PROCESSOR_PAGES + number * LX_PAGE_SIZE);
	page_fill(processor->page, number);
	TRY(cpuid_apply(processor->fd));
	TRY(model_make(processor));
	return controls_set(processor->fd);
}

int thread_context_init(struct thread_context *context)
{
	const struct kvm_segment none = {.dpl = 3, .unusable = 1};
	*context = (struct thread_context){none, none, none, none, memory_new(struct kvm_xsave)};
	return context->fpu ? 0 : -ENOMEM;
}

/* Has the processor go through ring0_enter, which ends up with the registers that are loaded now. */
static void detour_prepare(struct processor *processor, const struct tables *tables)
{
	struct kvm_regs *regs = &processor->run->s.regs.regs;
	struct kvm_sregs *sregs = &processor->run->s.regs.sregs;
	struct processor_page *page = processor->page;
	page->entry = (struct entry_stack){regs->rax,    regs->rbx, regs->rcx,         regs->rdx,
	                                   regs->rsi,    regs->rdi, regs->rip,         sregs->cs.selector,
	                                   regs->rflags, regs->rsp, sregs->ss.selector};
	const struct replay_span pending = replay_pending();
	regs->rsi = pending.from;
	regs->rdi = pending.to;
	regs->rbx = ring0_pointer(&page->replayed);
	regs->rdx = machine_physical(tables->root);
	regs->rsp = ring0_pointer(&page->entry);
	regs->rip = ring0_address(ring0_enter);
	regs->rflags = X86_EFLAGS_FIXED;
	sregs->cs = processor->model.cs;
	sregs->ss = processor->model.ss;
	processor->tables_version = tables->version;
}

void processor_prepare(struct processor *processor, const struct registers *registers,
                       const struct thread_context *context, struct tables *tables)
{
	struct kvm_sync_regs *state = &processor->run->s.regs;
#define COPY(name) state->regs.name = registers->name;
	GENERAL_REGISTERS(COPY)
#undef COPY

	/* KVM would rebuild its MMU for a root that came from outside, so ring 0 loads all but the first. */
	const uint64_t root = state->sregs.cr3 ? state->sregs.cr3 : machine_physical(tables->root);
	state->sregs = processor->model;
	state->sregs.cr3 = root;
	state->sregs.cs = flat_segment(registers->cs);
	state->sregs.ss = flat_segment(LX_USER_SS);
	state->sregs.ds = context->ds;
	state->sregs.es = context->es;
	state->sregs.fs = context->fs;
	state->sregs.gs = context->gs;
	state->sregs.fs.base = registers->fs_base;
	state->sregs.gs.base = registers->gs_base;
	state->events = (struct kvm_vcpu_events){.flags = KVM_VCPUEVENT_VALID_SHADOW};
	processor->run->kvm_dirty_regs = processor->run->kvm_valid_regs;

	tables->may_be_in_use = true;
	/* The version says what the last detour was to load, and the root whether it got that far. */
	if (processor->tables_version != tables->version || root != machine_physical(tables->root))
		detour_prepare(processor, tables);
}

static bool is_in_detour(uint64_t cs, uint64_t rip)
{
	return (uint16_t)cs == RING0_CS && rip >= ring0_address(ring0_enter) &&
	       rip < ring0_address(ring0_code_end);
}

/*
 * VT-x keeps a single step that a load of SS has put off where the Sentry cannot clear it, and raises it at
 * the next entry, whatever thread that is for. processor_finish has the detour take it.
 */
static bool has_taken_stray_step(const struct processor *processor)
{
	const struct kvm_sync_regs *state = &processor->run->s.regs;
	const struct exception_frame *frame = &processor->page->frame;
	return state->sregs.cs.selector == RING0_CS &&
	       state->regs.rip - ring0_exit_address(VECTOR_DEBUG) < EXIT_BYTES &&
	       is_in_detour(frame->cs, frame->rip);
}

bool processor_is_entering(const struct processor *processor)
{
	const struct kvm_sync_regs *state = &processor->run->s.regs;
	return is_in_detour(state->sregs.cs.selector, state->regs.rip) || has_taken_stray_step(processor);
}

void processor_finish(struct processor *processor)
{
	replay_advance(processor->page->replayed);
	const uint32_t reason = processor->run->exit_reason;
	const bool may_owe_step = processor->run->s.regs.events.interrupt.shadow;
	if (processor_is_entering(processor) || may_owe_step ||
	    (reason != KVM_EXIT_HLT && reason != KVM_EXIT_INTR))
		processor->tables_version = 0;
}

bool processor_is_delivering(const struct processor *processor)
{
	const struct kvm_vcpu_events *events = &processor->run->s.regs.events;
	return events->exception.injected || events->exception.pending;
}

const struct exception_frame *processor_frame(const struct processor *processor)
{
	return &processor->page->frame;
}

void processor_fpu_save(const struct processor *processor, struct thread_context *context)
{
	CHECK(host_call(SYS_ioctl, processor->fd, KVM_GET_XSAVE, context->fpu) == 0);
}

int processor_fpu_load(const struct processor *processor, const struct thread_context *context)
{
	return host_call(SYS_ioctl, processor->fd, KVM_SET_XSAVE, context->fpu);
}

void thread_context_fpu_set(struct thread_context *context, const void *image)
{
	uint8_t *state = (uint8_t *)context->fpu;
	memcpy(state, image, platform_fpu_size());
	uint64_t in_use;
	memcpy(&in_use, state + XSAVE_FEATURES_OFFSET, sizeof in_use);
	in_use &= guest_features.fpu_features;
	memcpy(state + XSAVE_FEATURES_OFFSET, &in_use, sizeof in_use);
}
