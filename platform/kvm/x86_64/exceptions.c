#include "platform/kvm/x86_64/exceptions.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/containers.h"

#define FAULT_PRESENT (1U << 0)
#define FAULT_WRITE (1U << 1)
#define FAULT_FETCH (1U << 4)
#define UPPER_HALF (1ULL << 63)
#define SIMD_MASK_SHIFT 7

/* Of several unmasked conditions, Linux reports the first of these. */
static int32_t arithmetic_code(uint32_t raised, uint32_t masked)
{
	static const struct {
		uint32_t bits;
		int32_t code;
	} conditions[] = {
	        {0x01, FPE_FLTINV}, {0x04, FPE_FLTDIV}, {0x08, FPE_FLTOVF},
	        {0x12, FPE_FLTUND}, {0x20, FPE_FLTRES},
	};
	for (size_t i = 0; i < ARRAY_SIZE(conditions); i++)
		if (raised & ~masked & conditions[i].bits)
			return conditions[i].code;
	return FPE_FLTUNK;
}

static struct trap fault(int32_t signal_number, int32_t code, uint64_t address)
{
	return (struct trap){
	        .kind = TRAP_FAULT, .signal = signal_number, .code = code, .address = GUEST_ADDR(address)};
}

static struct trap signal_of(unsigned vector, const struct registers *registers,
                             const struct _libc_fpstate *fpu)
{
	const uint64_t rip = registers->rip;
	switch (vector) {
	case VECTOR_DIVIDE:
		return fault(SIGFPE, FPE_INTDIV, rip);
	case VECTOR_DEBUG:
		return fault(SIGTRAP, registers->rflags & LX_FLAG_TRAP ? TRAP_TRACE : TRAP_BRKPT, rip);
	case VECTOR_BREAKPOINT:
		return fault(SIGTRAP, SI_KERNEL, 0);
	case VECTOR_INVALID_OPCODE:
		return fault(SIGILL, ILL_ILLOPN, rip);
	case VECTOR_SEGMENT_ABSENT:
	case VECTOR_STACK_SEGMENT:
		return fault(SIGBUS, SI_KERNEL, 0);
	case VECTOR_ALIGNMENT:
		return fault(SIGBUS, BUS_ADRALN, 0);
	case VECTOR_X87:
		return fault(SIGFPE, arithmetic_code(fpu->swd, fpu->cwd), rip);
	case VECTOR_SIMD:
		return fault(SIGFPE, arithmetic_code(fpu->mxcsr, fpu->mxcsr >> SIMD_MASK_SHIFT), rip);
	default:
		return fault(SIGSEGV, SI_KERNEL, 0);
	}
}

struct trap exception_trap(unsigned vector, uint64_t error_code, const struct registers *registers,
                           const void *fxsave)
{
	struct trap trap = signal_of(vector, registers, fxsave);
	trap.vector = vector;
	trap.error_code = vector >= VECTOR_SEGMENT_ABSENT && vector <= VECTOR_PROTECTION ? error_code : 0;
	return trap;
}

uint32_t page_fault_access(uint64_t error_code)
{
	if (error_code & FAULT_FETCH)
		return PROT_EXEC;
	return error_code & FAULT_WRITE ? PROT_WRITE : PROT_READ;
}

struct trap page_fault_trap(uint64_t address, uint64_t error_code, int error)
{
	struct trap trap = error == -EFAULT
	                           ? fault(SIGBUS, BUS_ADRERR, address)
	                           : fault(SIGSEGV, error == -EACCES ? SEGV_ACCERR : SEGV_MAPERR, address);
	trap.vector = VECTOR_PAGE_FAULT;
	/* As Linux does, so that the code does not tell which of ring 0's pages exist. */
	trap.error_code = error_code | (address & UPPER_HALF ? FAULT_PRESENT : 0);
	return trap;
}
