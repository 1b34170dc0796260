#include "sentry/syscalls/dispatch.h"

#include "syscall-table/handlers.h"

bool syscall_tracing;

long syscall_dispatch(struct task *task, uint64_t number, const uint64_t arguments[6])
{
	return syscall_invoke(task, number, arguments);
}
