/* Runs a scenario in the Sentry's place: on a fiber, behind the real confinement, with a real platform. */
#pragma once

#include <stdbool.h>

#include "platform/platform.h"
#include "platform/stub/stub.h"
#include "tests/unit/unit.h"

/* What the double finds on its host. A filter makes the calls fail, as a container's would. */
struct host {
	enum platform_kind platform;
	bool refuses_namespaces;
	bool lacks_landlock;
};

struct outcome {
	int status; /* the warden's exit status: 0 if the scenario returned */
	char log[1024];
};

/* Also asserts that no process is left behind. */
struct outcome double_run(struct host host, void (*scenario)(void));

/* Calls `check` for each platform with each kind of confinement that this machine can give. */
void hosts_visit(void (*check)(struct host host, void (*scenario)(void)), void (*scenario)(void));

/* A check: the scenario runs to its end. Scenarios assert with CHECK, since they cannot use cmocka. */
void scenario_completes(struct host host, void (*scenario)(void));
/* The same, on the platforms that have stubs, and on the one that has mailboxes. */
void on_stubs(struct host host, void (*scenario)(void));
void on_seccomp(struct host host, void (*scenario)(void));

/* Defines test_NAME, which runs the block that follows as a scenario on every host. */
#define SCENARIO(name, check)                                                                                \
	static void name(void);                                                                              \
	static void test_##name(UNUSED void **state)                                                         \
	{                                                                                                    \
		hosts_visit(check, name);                                                                    \
	}                                                                                                    \
	static void name(void)

/* For scenarios: a thread with a page of code and a page of data, whose top is its stack. */

#define CODE_ADDRESS 0x100000
#define DATA_ADDRESS 0x101000

struct workload {
	struct platform_thread *thread;
	struct registers registers;
	struct trap trap;
};

/* Defines `struct bytes name(void)`: the machine code of an assembler text. */
#define MACHINE_CODE(name, text)                                                                             \
	__asm__(".pushsection .rodata\n" #name "_start:\n" text "\n" #name "_end:\n.popsection");            \
	extern const uint8_t name##_start[], name##_end[];                                                   \
	static struct bytes name(void)                                                                       \
	{                                                                                                    \
		return (struct bytes){name##_start, (uintptr_t)name##_end - (uintptr_t)name##_start};        \
	}

struct workload workload_new(struct bytes code);
/* A second thread keeps the memory there to be looked at, whatever becomes of the first. */
struct workload witness_new(const struct workload *workload);
void registers_load(struct registers *registers, const struct stub_call *call);
MUST_CHECK int workload_run(struct workload *workload);
/* Runs it, and checks that it makes this syscall. */
void workload_expect_syscall(struct workload *workload, uint64_t number);
uint32_t workload_peek(const struct workload *workload, uint64_t address);
void workload_poke(const struct workload *workload, uint64_t address, const void *data, size_t length);
/* Calls `action` on the thread from a timer, once the current fiber has blocked. */
void workload_later(const struct workload *workload, void (*action)(struct platform_thread *thread));
void workload_later_cancel(void);
