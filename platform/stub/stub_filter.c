/*
 * What can become of a host call from the stub's code. On the seccomp platform it waits for the Sentry's
 * approval. On the ptrace platform it runs, since only the Sentry's orders are not emulated. Everything else,
 * and every call from elsewhere (see template.c), is turned into SIGSYS. So this is all that a broken Sentry
 * can do through a stub: change that stub's memory, read and write the Sentry's own descriptors, and make
 * more stubs.
 */
#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/containers.h"
#include "base/filter.h"
#include "platform/stub/calls.h"

#define PROTECTIONS (PROT_READ | PROT_WRITE | PROT_EXEC)
#define MAP_FLAGS (MAP_SHARED | MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE)

// clang-format off
#define ADVICE_RULE(advice) {.call = "madvise", .reason = "platform_advise", .conditions = {ARG_IS(2, advice)}}
#define CLONE_RULE(flags, feature) \
	{.call = "clone", .reason = "platform_thread_clone", .conditions = {ARG_IS(0, flags)}, .only_with = (feature)}

static const struct filter_rule rules[] = {
	{.call = "mmap", .reason = "platform_map", .conditions = {ARG_WITHIN(2, PROTECTIONS), ARG_WITHIN(3, MAP_FLAGS)}},
	{.call = "munmap", .reason = "platform_unmap"},
	{.call = "mprotect", .reason = "platform_protect", .conditions = {ARG_WITHIN(2, PROTECTIONS)}},
	{.call = "mremap", .reason = "platform_move", .conditions = {ARG_IS(3, MREMAP_MAYMOVE | MREMAP_FIXED)}},
	{.call = "mincore", .reason = "platform_residency"},
	{.call = "pread64", .reason = "platform_transfer"},
	{.call = "pwrite64", .reason = "platform_transfer"},
	/* Never MADV_DONTFORK, which would free the address of the bells in a child. */
	ADVICE_RULE(MADV_DONTNEED),
	ADVICE_RULE(MADV_POPULATE_READ),
	ADVICE_RULE(MADV_POPULATE_WRITE),
	ADVICE_RULE(MADV_WIPEONFORK),
	ADVICE_RULE(MADV_KEEPONFORK),
	CLONE_RULE(STUB_CLONE_FLAGS, 0),
	CLONE_RULE(STUB_CLONE_FLAGS | STUB_CLONE_SHARING, 0),
	CLONE_RULE(STUB_CLONE_FLAGS | CLONE_PTRACE, STUB_WITH_PTRACE),
	CLONE_RULE(STUB_CLONE_FLAGS | CLONE_PTRACE | STUB_CLONE_SHARING, STUB_WITH_PTRACE),
	{.call = "prctl", .reason = "die with the Sentry",
	 .conditions = {ARG_IS(0, PR_SET_PDEATHSIG), ARG_IS(1, SIGKILL)}},
	{.call = "rt_sigtimedwait", .reason = "sleep for long", .conditions = {ARG_IS(1, 0), ARG_IS(2, 0)}},
	{.call = "getppid", .reason = "ring for the Sentry"},
	{.call = "futex", .reason = "wake an escort; template.c confines the address", .action = SECCOMP_RET_ALLOW,
	 .only_with = STUB_WITH_BELLS, .conditions = {ARG_IS(1, FUTEX_WAKE)}},
	{.call = "futex", .reason = "wait for an escort", .action = SECCOMP_RET_ALLOW,
	 .only_with = STUB_WITH_BELLS, .conditions = {ARG_IS(1, FUTEX_WAIT)}},
	{.call = "rt_sigreturn", .reason = "resume the workload", .action = SECCOMP_RET_ALLOW},
};
// clang-format on

const struct filter_table filter_table = {
        .rules = rules,
        .rule_count = ARRAY_SIZE(rules),
        .features = STUB_WITH_PTRACE | STUB_WITH_BELLS,
        .matched = SECCOMP_RET_USER_NOTIF,
        .unmatched = SECCOMP_RET_TRAP,
};
