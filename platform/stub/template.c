#include "platform/stub/template.h"

#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

#include "base/containers.h"
#include "base/filter.h"
#include "base/host.h"
#include "base/math.h"
#include "platform/platform.h"
#include "platform/stub/bells.h"
#include "platform/stub/calls.h"
#include "platform/stub/layout.h"
#include "platform/stub/operations.h"

#define USER_SPACE_END 0x7ffffffff000ULL
#define MAX_PLACES_TRIED 256
#define FILTER_OFFSET 4096
#define MAX_FILTER_LENGTH 1000

extern const struct filter_program stub_filter[];

struct loaded_filter {
	struct sock_fprog program;
	struct sock_filter instructions[MAX_FILTER_LENGTH];
};
_Static_assert(FILTER_OFFSET + sizeof(struct loaded_filter) <= STUB_BELLS, "it lies below the bells");

static uint8_t *area;

uint64_t stubs_address_limit(void)
{
	return (uintptr_t)area;
}

uint64_t template_address(const uint8_t *label)
{
	return (uintptr_t)area + ((uintptr_t)label - (uintptr_t)stub_code);
}

/* As high as can be, since sanitizers in workloads expect the address space to look like Linux's. */
int template_area_reserve(void)
{
	const uint64_t stack = align_down((uintptr_t)__builtin_frame_address(0), STUB_AREA_BYTES);
	uint64_t address = align_down(USER_SPACE_END, STUB_AREA_BYTES);
	for (unsigned tried = 0; tried < MAX_PLACES_TRIED; tried++) {
		address -= STUB_AREA_BYTES;
		if (address == stack - STUB_AREA_BYTES)
			continue; /* the Sentry's stack may yet grow into it */
		const long result =
		        host_call(SYS_mmap, address, STUB_AREA_BYTES, PROT_NONE,
		                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
		if (result != -EEXIST) {
			area = (uint8_t *)TRY(result);
			return 0;
		}
	}
	return -ENOMEM;
}

// clang-format off
#define LOAD_WORD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
/* Traps unless the 64 bits at `offset` lie within `bytes` of `start`, which is aligned to that. */
#define REQUIRE_WITHIN(offset, start, bytes) \
	LOAD_WORD((offset) + sizeof(uint32_t)), \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (start) >> 32, 0, 3), \
	LOAD_WORD(offset), \
	BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~(uint32_t)((bytes) - 1)), \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(start), 1, 0), \
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
#define REQUIRE_WITHIN_LENGTH 6
// clang-format on

/*
 * The table's filter, behind two tests of addresses that are not known when it is compiled: a call comes from
 * the stub's code, and a futex is a bell. One anywhere else could wake a process outside the sandbox.
 */
static void filter_load(struct loaded_filter *loaded, bool traced)
{
	const uint64_t code = (uintptr_t)area;
	const struct sock_filter prologue[] = {
	        REQUIRE_WITHIN(offsetof(struct seccomp_data, instruction_pointer), code, FILTER_OFFSET),
	        LOAD_WORD(offsetof(struct seccomp_data, nr)),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 0, REQUIRE_WITHIN_LENGTH),
	        REQUIRE_WITHIN(offsetof(struct seccomp_data, args[0]), code + STUB_BELLS, STUB_BELLS_BYTES),
	};
	const struct filter_program table = stub_filter[traced          ? STUB_WITH_PTRACE
	                                                : bells_exist() ? STUB_WITH_BELLS
	                                                                : 0];
	const size_t length = ARRAY_SIZE(prologue) + table.length;
	CHECK(length <= MAX_FILTER_LENGTH);
	memcpy(loaded->instructions, prologue, sizeof prologue);
	memcpy(loaded->instructions + ARRAY_SIZE(prologue), table.instructions,
	       table.length * sizeof *table.instructions);

	for (size_t i = 0; traced && i < length; i++) {
		struct sock_filter *step = &loaded->instructions[i];
		if (step->code == (BPF_RET | BPF_K) && step->k == SECCOMP_RET_USER_NOTIF)
			step->k = SECCOMP_RET_ALLOW;
	}
	loaded->program = (struct sock_fprog){length, loaded->instructions};
}

static int code_install(bool traced)
{
	const size_t code_bytes = (uintptr_t)stub_code_end - (uintptr_t)stub_code;
	CHECK(code_bytes < FILTER_OFFSET);
	TRY(host_call(SYS_mprotect, area, STUB_SLOT_BYTES, PROT_READ | PROT_WRITE));
	memcpy(area, stub_code, code_bytes);
	const uint32_t minus_area_number = -(uint32_t)((uintptr_t)area / STUB_AREA_BYTES);
	memcpy((void *)(template_address(stub_direct_check_end) - sizeof(uint32_t)), &minus_area_number,
	       sizeof(uint32_t));
	filter_load((struct loaded_filter *)(area + FILTER_OFFSET), traced);
	TRY(host_call(SYS_mprotect, area, STUB_SLOT_BYTES, PROT_READ | PROT_EXEC));
	return !traced && bells_exist() ? bells_move_and_seal(area + STUB_BELLS) : 0;
}

/* The host would go on writing to libc's area, and kill the stub for its being unmapped. */
static int rseq_unregister(void)
{
#if __has_include(<sys/rseq.h>)
	const unsigned smallest_size = 32;
	if (__rseq_size > 0)
		return host_call(SYS_rseq, (char *)__builtin_thread_pointer() + __rseq_offset,
		                 MAX(__rseq_size, smallest_size), RSEQ_FLAG_UNREGISTER, RSEQ_SIG);
#endif
	return 0;
}

/* Returns only on failure. */
static int template_become(const struct template_setup *setup, pid_t sentry)
{
	TRY(host_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL));
	if (getppid() != sentry)
		return -ESRCH;
	TRY(host_call(SYS_prctl, PR_SET_NAME, "sentry-stub"));
	TRY(host_call(SYS_setpgid, 0, 0));
	TRY(code_install(setup->traced));
	TRY(setup->prepare(setup->argument));
	TRY(rseq_unregister());

	void (*const start)(uint64_t, uint64_t, void *, uint64_t) = (void *)template_address(stub_start);
	start(USER_SPACE_END, setup->filter_flags, area + FILTER_OFFSET, setup->mailbox);
	return -EFAULT;
}

pid_t template_fork(const struct template_setup *setup)
{
	const pid_t sentry = getpid();
	const pid_t pid = TRY(host_call(SYS_clone, CLONE_FILES | SIGCHLD));
	if (pid == 0)
		_exit(-template_become(setup, sentry));
	return pid;
}

int template_abandon(pid_t pid, int error)
{
	int status = 0;
	kill(pid, SIGKILL);
	while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status))
		continue;
	return WIFEXITED(status) && WEXITSTATUS(status) ? -WEXITSTATUS(status) : error;
}
