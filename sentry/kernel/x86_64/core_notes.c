#include "sentry/kernel/x86_64/core_notes.h"

#include <string.h>

#include "abi/ptrace.h"
#include "abi/x86_64/core.h"
#include "base/math.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/kernel/x86_64/debug_registers.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"
#include "sentry/security/cred.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/file.h"

static void append(struct text *text, const void *data, size_t length)
{
	text_append(text, (struct bytes){data, length});
}

static void append_padded(struct text *notes, const void *data, size_t length)
{
	static const uint8_t zeros[LX_NOTE_ALIGNMENT];
	append(notes, data, length);
	append(notes, zeros, align_up(length, LX_NOTE_ALIGNMENT) - length);
}

static void append_note(struct text *notes, uint32_t type, const void *content, size_t length)
{
	const char *owner = type == LX_NT_X86_XSTATE ? "LINUX" : "CORE";
	const struct lx_note_header header = {strlen(owner) + 1, length, type};
	append(notes, &header, sizeof header);
	append_padded(notes, owner, header.owner_bytes);
	append_padded(notes, content, length);
}

static struct lx_core_ids ids_of(const struct task *task)
{
	const struct process *process = task->process;
	return (struct lx_core_ids){
	        .own = task_id(task, task),
	        .parent = process_id(task, process->parent),
	        .group = pid_number(task, process->group->pid),
	        .session = pid_number(task, process->group->session->pid),
	};
}

static void append_register_set(struct text *notes, struct task *task, uint32_t type)
{
	uint8_t values[REGISTER_SET_MAX_BYTES];
	const long length = register_set_get(task, type, values);
	if (length > 0)
		append_note(notes, type, values, length);
}

static void append_thread(struct text *notes, struct task *task, int signal_number)
{
	const struct cpu_time used = task_usage(task).cpu;
	const struct lx_core_thread thread = {
	        .signal = signal_number,
	        .current_signal = signal_number,
	        .pending = task->signals.pending.set,
	        .blocked = task->signals.blocked,
	        .ids = ids_of(task),
	        .user_time = timeval_from_ns(used.user_ns),
	        .system_time = timeval_from_ns(used.system_ns),
	        .registers = task->registers,
	        .has_fpu = task == task_current(),
	};
	append_note(notes, LX_NT_PRSTATUS, &thread, sizeof thread);
	if (thread.has_fpu) {
		append_register_set(notes, task, LX_NT_PRFPREG);
		append_register_set(notes, task, LX_NT_X86_XSTATE);
	}
}

static void append_process(struct text *notes, struct task *task)
{
	const struct task *leader = task->process->leader;
	struct lx_core_process process = {
	        .state_letter = 'R',
	        .nice = leader->attributes.scheduling.nice,
	        .user = cred_show_user(task->cred, task->cred->user.real),
	        .group = cred_show_group(task->cred, task->cred->group.real),
	        .ids = ids_of(leader),
	};
	memcpy(process.name, leader->name, sizeof process.name);

	const struct mm_layout *layout = mm_layout(task->mm);
	const size_t wanted =
	        MIN(layout->arguments_end - layout->arguments_start, sizeof process.arguments - 1);
	const long length =
	        mm_copy_in(task->mm, process.arguments, GUEST_ADDR(layout->arguments_start), wanted);
	for (long i = 0; i + 1 < length; i++) {
		if (process.arguments[i] == '\0')
			process.arguments[i] = ' ';
	}
	append_note(notes, LX_NT_PRPSINFO, &process, sizeof process);
}

static void append_files(struct text *notes, struct task *task)
{
	struct lx_core_files files = {.page_bytes = LX_PAGE_SIZE};
	OWNED(text) content = {0};
	OWNED(text) paths = {0};
	append(&content, &files, sizeof files);
	for (struct region_info region = {0}; mm_region_after(task->mm, region.end, &region);) {
		if (!region.file)
			continue;
		const struct lx_core_mapping mapping = {region.start, region.end,
		                                        region.offset / LX_PAGE_SIZE};
		append(&content, &mapping, sizeof mapping);
		path_print(&paths, &region.file->path, &task->fs->root);
		append(&paths, "", 1);
		files.count++;
		if (text_status(&paths) < 0)
			return;
	}
	append(&content, text_string(&paths), paths.length);
	if (text_status(&content) < 0 || text_status(&paths) < 0)
		return;
	memcpy(content.data, &files, sizeof files);
	append_note(notes, LX_NT_FILE, content.data, content.length);
}

void core_notes_append(struct text *notes, struct task *task, const struct lx_siginfo *cause)
{
	append_thread(notes, task, cause->number);
	append_process(notes, task);
	const struct lx_padded_siginfo info = {.info = *cause};
	append_note(notes, LX_NT_SIGINFO, &info, sizeof info);
	const struct bytes vector = mm_auxiliary_vector(task->mm);
	append_note(notes, LX_NT_AUXV, vector.data, vector.length);
	append_files(notes, task);

	struct task *other;
	PROCESS_FOR_EACH_TASK (other, task->process) {
		if (other != task && other->life == TASK_ALIVE)
			append_thread(notes, other, cause->number);
	}
}
