#include "sentry/boot/request_server.h"

#include <string.h>
#include <sys/socket.h>

#include "base/fiber.h"
#include "base/math.h"
#include "base/memory.h"
#include "base/message.h"
#include "sentry/boot/command.h"
#include "sentry/boot/control.h"
#include "sentry/boot/request.h"
#include "sentry/boot/wire_file.h"
#include "sentry/fs/view/answer.h"
#include "sentry/kernel/container.h"
#include "sentry/kernel/pid.h"
#include "sentry/limits/group.h"
#include "sentry/limits/memory_watch.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"
#include "sentry/security/cred.h"

static int container_start(struct container *container)
{
	if (!container->awaits_start)
		return -EALREADY;
	OWNED(process) *first = process_ref(container->first);
	container->awaits_start = false;
	container_announce_change(container);
	while (!first->has_executed && first->active_task_count > 0)
		container_await_change(container);
	if (first->has_executed)
		return 0;
	return container->start_error ? container->start_error : -ENOENT;
}

static void container_signal(struct container *container, bool to_all, int number)
{
	struct process *process;
	CONTAINER_FOR_EACH_PROCESS (process, container) {
		if (number && (to_all || process == container->first))
			command_signal(process, number);
	}
}

/* Its arguments with spaces between them, or else its name. */
static void command_summarise(const struct task *task, char command[REQUEST_COMMAND_BYTES])
{
	long length = 0;
	if (task->mm) {
		const struct mm_layout *layout = mm_layout(task->mm);
		const size_t wanted =
		        MIN(layout->arguments_end - layout->arguments_start, REQUEST_COMMAND_BYTES);
		length = mm_copy_in(task->mm, command, GUEST_ADDR(layout->arguments_start), wanted);
	}
	if (length <= 0) {
		memcpy(command, task->name, sizeof task->name);
		return;
	}
	for (long i = 0; i < length; i++)
		if (!command[i])
			command[i] = ' ';
	command[length - 1] = '\0';
}

static void process_summarise(const struct container *container, const struct process *process,
                              struct process_summary *summary)
{
	const struct pid_namespace *namespace = container->namespaces->pid_for_children;
	const struct task *live = process_live_task(process);
	const struct usage usage = process_usage(process);
	summary->id = pid_number_in(namespace, process->pid);
	summary->parent_id = pid_number_in(namespace, process->parent->pid);
	summary->user_id = process->leader->cred->user.effective;
	summary->cpu_ns = usage.cpu.user_ns + usage.cpu.system_ns;
	command_summarise(live ? live : process->leader, summary->command);
}

/* The oldest first. */
static int processes_list(const struct container *container, struct container_reply *reply)
{
	const struct process *process;
	CONTAINER_FOR_EACH_PROCESS (process, container)
		reply->process_count += reply->process_count < REQUEST_MAX_PROCESSES;
	reply->processes = memory_array(reply->process_count + 1, sizeof *reply->processes);
	if (!reply->processes)
		return -ENOMEM;

	uint32_t unfilled = reply->process_count;
	CONTAINER_FOR_EACH_PROCESS (process, container) {
		if (unfilled > 0)
			process_summarise(container, process, &reply->processes[--unfilled]);
	}
	return 0;
}

static int pause_set(struct container *container, bool is_paused)
{
	if (container->is_paused == is_paused)
		return -EALREADY;
	if (is_paused)
		container_pause(container);
	else
		container_resume(container);
	return 0;
}

static uint64_t limit_choose(uint64_t present, uint64_t wanted, uint64_t greatest)
{
	if (wanted == greatest)
		return 0;
	return wanted ? wanted : present;
}

static int limits_set(struct container *container, const struct limits *wanted)
{
	if (!container->is_from_engine)
		return -EINVAL;
	const struct limits *present = &container->limits->limits;
	const struct limits limits = {
	        .memory_bytes = limit_choose(present->memory_bytes, wanted->memory_bytes, UINT64_MAX),
	        .pids = limit_choose(present->pids, wanted->pids, UINT32_MAX),
	        .milli_cpus = limit_choose(present->milli_cpus, wanted->milli_cpus, UINT32_MAX),
	};
	limit_group_update(container->limits, &limits);
	return 0;
}

static int request_carry_out(struct container *container, const struct container_request *request,
                             struct container_reply *reply)
{
	switch (request->kind) {
	case REQUEST_PROCESSES:
		return processes_list(container, reply);
	case REQUEST_USAGE:
		reply->memory_bytes = memory_watch_used_bytes(container->limits);
		reply->oom_kill_count = container->limits->oom_kill_count;
		return 0;
	case REQUEST_SET_LIMITS:
		return limits_set(container, &request->limits);
	case REQUEST_FILES:
		return file_question_answer(container, request->question, &reply->answer);
	case REQUEST_START:
		return container_start(container);
	case REQUEST_SIGNAL:
	case REQUEST_SIGNAL_ALL:
		container_signal(container, request->kind == REQUEST_SIGNAL_ALL, request->signal);
		return 0;
	case REQUEST_PAUSE:
	case REQUEST_RESUME:
		return pause_set(container, request->kind == REQUEST_PAUSE);
	default:
		return 0;
	}
}

static void state_report(const struct container *container, struct container_reply *reply)
{
	reply->state = container->is_paused      ? CONTAINER_PAUSED
	               : container->awaits_start ? CONTAINER_CREATED
	                                         : CONTAINER_RUNNING;
	const struct process *process;
	CONTAINER_FOR_EACH_PROCESS (process, container)
		reply->task_count += process->active_task_count;
}

static void reply_encode(const void *reply, struct writer *writer)
{
	container_reply_encode(reply, writer);
}

/* Returns a memfd that holds the reply. */
static int request_answer(int socket)
{
	uint8_t wire[REQUEST_MAX_BYTES];
	const long length = TRY(message_receive(socket, wire, sizeof wire, NULL, MSG_DONTWAIT));
	struct container_request request;
	TRY(container_request_decode((struct bytes){wire, length}, &request));
	struct container *found = container_find(request.container_id);
	if (!found || !found->is_built)
		return -ENOENT;

	OWNED(container) *container = container_ref(found);
	OWNED(container_reply) reply = {0};
	TRY(request_carry_out(container, &request, &reply));
	state_report(container, &reply);
	return wire_file_store(reply_encode, &reply, REQUEST_MAX_REPLY_BYTES);
}

/* `answer` is a descriptor or an error. A client that has gone needs neither. */
static void answer_send(int socket, int answer)
{
	IGNORE(control_send_with(socket, (struct control_message){CONTROL_ANSWER, .error = MIN(answer, 0)},
	                         answer));
}

static void request_serve(void *argument)
{
	SCOPED struct host_fd *given = argument;
	OWNED(host_fd) socket = *given;
	OWNED(host_fd) answer = {request_answer(socket.number)};
	answer_send(socket.number, answer.number);
}

void request_server_accept(int socket)
{
	SCOPED struct host_fd *given = memory_new(struct host_fd);
	struct fiber *fiber;
	if (!given || fiber_new(request_serve, given, &fiber) < 0) {
		answer_send(socket, -ENOMEM);
		host_close(socket);
		return;
	}
	TAKE(given)->number = socket;
	fiber_wake(fiber);
}
