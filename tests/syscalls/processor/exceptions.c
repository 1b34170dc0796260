/* What the processor's exceptions become. */
#include <fenv.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/syscalls/harness.h"

#define PAGE 4096L
#define VECTOR_PAGE_FAULT 14
#define FAULT_WRITE 2
#define FAULT_USER 4
#define FAULT_FETCH 16

static sigjmp_buf way_back;
static siginfo_t caught;
static greg_t caught_vector;
static greg_t caught_error;

static void on_fault(int signal_number, siginfo_t *info, void *context)
{
	/* The handler inherits the flag that checks alignment. */
	__asm__ volatile("sub $128, %rsp; pushfq; andl $~0x40000, (%rsp); popfq; add $128, %rsp");
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	caught = *info;
	caught_vector = registers[REG_TRAPNO];
	caught_error = registers[REG_ERR];
	siglongjmp(way_back, signal_number);
}

static void expect_signal(void (*body)(void), int signal_number, int code)
{
	const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
	for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
		OK(sigaction(signals[i],
		             &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL));
	if (!sigsetjmp(way_back, 1)) {
		body();
		fail_msg("no signal came");
	}
	assert_int_equal(caught.si_signo, signal_number);
	assert_int_equal(caught.si_code, code);
}

#define ROUTINE(name, text)                                                                                  \
	__asm__(".text\n" #name ": " text "; ret");                                                          \
	void name(void)

ROUTINE(divide_by_zero, "xor %ecx, %ecx; div %ecx");
ROUTINE(invalid_opcode, "ud2");
ROUTINE(breakpoint, "int3");
ROUTINE(single_step, "pushfq; orl $0x100, (%rsp); popfq; nop; nop");
ROUTINE(halt, "hlt");
ROUTINE(disable_interrupts, "cli");
ROUTINE(write_port, "out %al, $0x80");
ROUTINE(read_page_table_root, "mov %cr3, %rax");
ROUTINE(read_model_register, "mov $0xc0000082, %ecx; rdmsr");
ROUTINE(raise_interrupt, "int $0x21");
ROUTINE(read_non_canonical, "movabs $0x8000000000000000, %rax; mov (%rax), %rax");
ROUTINE(read_kernel, "movabs $0xffffff8000001000, %rax; mov (%rax), %rax");

TEST(arithmetic_and_opcode_faults_name_their_instruction)
{
	expect_signal(divide_by_zero, SIGFPE, FPE_INTDIV);
	assert_ptr_equal(caught.si_addr, (char *)divide_by_zero + 2);
	expect_signal(invalid_opcode, SIGILL, ILL_ILLOPN);
	assert_ptr_equal(caught.si_addr, invalid_opcode);
}

TEST(breakpoints_and_steps_trap)
{
	expect_signal(breakpoint, SIGTRAP, SI_KERNEL);
	expect_signal(single_step, SIGTRAP, TRAP_TRACE);
}

TEST(privileged_instructions_are_refused)
{
	void (*const bodies[])(void) = {halt,
	                                disable_interrupts,
	                                write_port,
	                                read_page_table_root,
	                                raise_interrupt,
	                                read_model_register,
	                                read_non_canonical};
	for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
		expect_signal(bodies[i], SIGSEGV, SI_KERNEL);
	expect_signal(read_kernel, SIGSEGV, SEGV_MAPERR);
}

static void divide_long_double(void)
{
	static volatile long double number;
	feenableexcept(FE_DIVBYZERO);
	number = 1 / number;
	__asm__ volatile("fwait");
}

TEST(an_unmasked_floating_point_condition_is_named)
{
	expect_signal(divide_long_double, SIGFPE, FPE_FLTDIV);
}

static char *page;

static void page_write(void)
{
	*(volatile char *)(page + 5) = 1;
}

static void page_call(void)
{
	((void (*)(void))page)();
}

TEST(a_page_fault_tells_its_address_and_cause)
{
	page = OK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	expect_signal(page_write, SIGSEGV, SEGV_ACCERR);
	assert_ptr_equal(caught.si_addr, page + 5);
	assert_int_equal(caught_vector, VECTOR_PAGE_FAULT);
	/* A tracer cannot learn the error code, so the ptrace platform leaves it at zero. */
	if (caught_error)
		assert_int_equal(caught_error & ~1, FAULT_USER | FAULT_WRITE);
	expect_signal(page_call, SIGSEGV, SEGV_ACCERR);
	if (caught_error)
		assert_int_equal(caught_error & ~1, FAULT_USER | FAULT_FETCH);
	OK(munmap(page, PAGE));
	expect_signal(page_write, SIGSEGV, SEGV_MAPERR);
}
