#include "tests/fuzz/small_kernel.h"

#include <pthread.h>
#include <semaphore.h>

#include "abi/process.h"
#include "base/events.h"
#include "base/math.h"
#include "base/memory.h"
#include "base/offload.h"
#include "base/timer.h"
#include "sentry/boot/host_facts.h"
#include "sentry/fs/tmpfs/tmpfs.h"
#include "sentry/kernel/init.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/limits/group.h"
#include "sentry/security/cred.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/mount.h"

#define MEMORY_LIMIT_BYTES (64 * MIB)
/* Spare fibers, and what is made at its first use. A leak passes this after some inputs. */
#define MAX_KEPT_BYTES MIB
#define DESCRIPTOR_LIMIT 256

struct job {
	small_kernel_program *program;
	void *argument;
};

static sem_t finished;

static struct mount_namespace *empty_root_new(void)
{
	OWNED(filesystem) *root = NULL;
	struct mount_namespace *mounts = NULL;
	CHECK(tmpfs_new(&(struct tmpfs_settings){.mode = ACCESSPERMS}, &root) == 0);
	CHECK(mount_namespace_new(kernel.users, root, "tmpfs", 0, &mounts) == 0);
	return mounts;
}

static void command_changed(UNUSED struct process *command, UNUSED int status)
{
}

static void init_make(void)
{
	struct pid_namespace *pids = NULL;
	OWNED(cred) *cred = NULL;
	CHECK(user_namespace_new(NULL, &kernel.users) == 0);
	CHECK(pid_namespace_new(kernel.users, NULL, &pids) == 0);
	CHECK(namespace_set_new(kernel.users, empty_root_new(), pids, &kernel.namespaces) == 0);
	CHECK(cred_new(kernel.users, 0, 0, NULL, 0, &cred) == 0);
	CHECK(init_start(&(struct init_setup){cred, kernel.namespaces, command_changed}) == 0);
}

static void *events_serve(UNUSED void *argument)
{
	events_run();
}

static void kernel_boot(void)
{
	static struct host_facts host = {.cpu_count = 1,
	                                 .cpuinfo = "",
	                                 .memory_bytes = MEMORY_LIMIT_BYTES,
	                                 .descriptor_limit = DESCRIPTOR_LIMIT};
	for (size_t i = 0; i < HOST_RESOURCE_LIMIT_COUNT; i++)
		host.resource_limits[i] = (struct host_resource_limit){UINT64_MAX, UINT64_MAX};
	host.resource_limits[LX_RLIMIT_NOFILE] =
	        (struct host_resource_limit){DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT};
	kernel.host = &host;

	CHECK(events_init() == 0 && timers_init() == 0 && offload_init() == 0);
	limits_start(&(struct limits){0});
	memory_set_limit(MEMORY_LIMIT_BYTES);
	CHECK(time_init(false) == 0);
	init_make();
	pthread_t thread;
	CHECK(sem_init(&finished, 0, 0) == 0 && pthread_create(&thread, NULL, events_serve, NULL) == 0);
}

static int job_start(struct task *task, void *argument)
{
	SCOPED struct job *job = argument;
	job->program(task, job->argument);
	return 0;
}

static void job_spawn(struct container *container, struct job job)
{
	struct job *kept = memory_new(struct job);
	CHECK(kept);
	*kept = job;
	OWNED(process) *process = NULL;
	CHECK(init_spawn(&(struct spawn_request){container, SPAWN_AS_SESSION_LEADER, job_start, kept},
	                 &process) == 0);
}

static struct container *container_make(void)
{
	struct mount_namespace *mounts = empty_root_new();
	UNUSED OWNED(namespace) *held = &mounts->namespace;
	OWNED(namespace_set) *namespaces = NULL;
	struct container *container = NULL;
	CHECK(namespace_set_for_container(kernel.namespaces, mounts,
	                                  LX_CLONE_NEWNET | LX_CLONE_NEWUTS | LX_CLONE_NEWIPC,
	                                  &namespaces) == 0);
	CHECK(container_new("fuzz", namespaces, limit_group_of_sandbox(), &container) == 0);
	return container;
}

static void container_live(void *job)
{
	OWNED(container) *container = container_make();
	job_spawn(container, *(struct job *)job);
	while (!LIST_EMPTY(&container->processes))
		container_await_change(container);
	container_end(container);
	CHECK(sem_post(&finished) == 0);
}

void small_kernel_run(small_kernel_program *program, void *argument)
{
	struct job job = {program, argument};
	struct fiber *fiber = NULL;
	kernel_enter();
	if (!kernel.host)
		kernel_boot();
	CHECK(memory_used_bytes() <= MAX_KEPT_BYTES);
	CHECK(fiber_new(container_live, &job, &fiber) == 0);
	fiber_wake(fiber);
	kernel_leave();
	/* libFuzzer's alarm interrupts it. */
	while (sem_wait(&finished) < 0)
		continue;
}

void small_kernel_spawn(struct task *task, small_kernel_program *program, void *argument)
{
	job_spawn(task->process->container, (struct job){program, argument});
}

int small_kernel_mount(struct task *task, struct filesystem *filesystem, const char *folder)
{
	OWNED(path) target = {0};
	TRY(path_create(task, LX_AT_FDCWD, folder, &(struct inode_creation){.mode = S_IFDIR | ACCESSPERMS},
	                &target));
	return mount_filesystem(filesystem, "fuzz", LX_MS_NODEV, &target);
}
