/* /proc/PID/status, stat, statm and limits. */
#include <inttypes.h>

#include "base/math.h"
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/kernel/ptrace.h"
#include "sentry/mm/mm.h"
#include "sentry/security/seccomp.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"
#include "sentry/tty/tty.h"
#include "sentry/vfs/fd_table.h"

/* The bits of the flags field of stat. */
#define FLAG_EXITING 0x4U
#define FLAG_FORKED_WITHOUT_EXEC 0x40U
/* The priority field of stat at nice 0. */
#define DEFAULT_PRIORITY 20
/* stat shows only the signals that are not real-time. */
#define STAT_SIGNALS 0x7fffffffUL

/* All zeros for a task that has no memory. */
struct footprint {
	struct mm_usage mapped;
	struct memory_usage host;
};

static struct footprint footprint_of(const struct task *task)
{
	struct footprint footprint = {0};
	if (task->mm && task->thread) {
		footprint.mapped = mm_usage(task->mm);
		IGNORE(platform_thread_memory_usage(task->thread, &footprint.host));
	}
	return footprint;
}

static uint64_t pages(uint64_t bytes)
{
	return bytes / LX_PAGE_SIZE;
}

static int32_t parent_id(const struct synthetic_access *access)
{
	const struct process *parent = access->subject->process->parent;
	return parent ? pid_number_in(access->pids, parent->pid) : 0;
}

static const struct pid *group_pid(const struct process *process)
{
	return process->group ? process->group->pid : NULL;
}

static const struct pid *session_pid(const struct process *process)
{
	return process->group ? process->group->session->pid : NULL;
}

static const char *state_name(char letter)
{
	switch (letter) {
	case 'R':
		return "running";
	case 'S':
		return "sleeping";
	case 'D':
		return "disk sleep";
	case 'T':
		return "stopped";
	case 't':
		return "tracing stop";
	case 'Z':
		return "zombie";
	default:
		return "dead";
	}
}

static void status_print_name(const struct task *task, struct text *out)
{
	text_printf(out, "Name:\t");
	for (const char *character = task->name; *character; character++) {
		if (*character == '\n' || *character == '\\')
			text_printf(out, "\\%c", *character == '\n' ? 'n' : '\\');
		else
			text_printf(out, "%c", *character);
	}
	text_printf(out, "\n");
}

/* The pid's number in each namespace, from the filesystem's down to the subject's. */
static void status_print_numbers(const struct synthetic_access *access, const char *label,
                                 const struct pid *pid, struct text *out)
{
	const struct pid *own = access->subject->pid;
	text_printf(out, "%s:", label);
	for (uint32_t depth = access->pids->depth; depth <= own->depth; depth++)
		text_printf(out, "\t%d", pid_number_in(own->numbers[depth].namespace, pid));
	text_printf(out, "\n");
}

static void status_print_ids(const char *label, const struct id_set *ids, const struct cred *viewer,
                             uint32_t (*show)(const struct cred *, uint32_t), struct text *out)
{
	text_printf(out, "%s:\t%u\t%u\t%u\t%u\n", label, show(viewer, ids->real),
	            show(viewer, ids->effective), show(viewer, ids->saved), show(viewer, ids->filesystem));
}

static void status_print_identity(const struct synthetic_access *access, struct text *out)
{
	const struct task *task = access->subject;
	const struct task *tracer = ptrace_tracer(task);
	const char state = task_state_letter(task);
	status_print_name(task, out);
	if (task->fs)
		text_printf(out, "Umask:\t%04o\n", task->fs->umask);
	text_printf(out, "State:\t%c (%s)\nTgid:\t%d\nNgid:\t0\nPid:\t%d\nPPid:\t%d\nTracerPid:\t%d\n", state,
	            state_name(state), pid_number_in(access->pids, task->process->pid),
	            pid_number_in(access->pids, task->pid), parent_id(access),
	            tracer ? pid_number_in(access->pids, tracer->pid) : 0);
	status_print_ids("Uid", &task->cred->user, access->opener, cred_show_user, out);
	status_print_ids("Gid", &task->cred->group, access->opener, cred_show_group, out);
	text_printf(out, "FDSize:\t%u\nGroups:\t", task->fds ? task->fds->capacity : 0);
	for (uint32_t i = 0; i < task->cred->groups->count; i++)
		text_printf(out, "%s%u", i ? " " : "",
		            cred_show_group(access->opener, task->cred->groups->ids[i]));
	text_printf(out, " \n");
	status_print_numbers(access, "NStgid", task->process->pid, out);
	status_print_numbers(access, "NSpid", task->pid, out);
	status_print_numbers(access, "NSpgid", group_pid(task->process), out);
	status_print_numbers(access, "NSsid", session_pid(task->process), out);
	text_printf(out, "Kthread:\t0\n");
}

static void status_print_size(const char *label, uint64_t bytes, struct text *out)
{
	text_printf(out, "%s:\t%8" PRIu64 " kB\n", label, (uint64_t)(bytes / KIB));
}

static uint64_t program_code_bytes(struct mm *mm)
{
	const struct mm_layout *layout = mm_layout(mm);
	const uint64_t bytes =
	        align_up(layout->code_end, LX_PAGE_SIZE) - align_down(layout->code_start, LX_PAGE_SIZE);
	const uint64_t executable_bytes = mm_usage(mm).executable_bytes;
	return MIN(bytes, executable_bytes);
}

static void status_print_memory(const struct task *task, struct text *out)
{
	const struct footprint footprint = footprint_of(task);
	const struct memory_usage *host = &footprint.host;
	const uint64_t code_bytes = program_code_bytes(task->mm);
	status_print_size("VmPeak", footprint.mapped.peak_mapped_bytes, out);
	status_print_size("VmSize", footprint.mapped.mapped_bytes, out);
	status_print_size("VmLck", footprint.mapped.locked_bytes, out);
	status_print_size("VmPin", 0, out);
	status_print_size("VmHWM", MAX(host->peak_resident_bytes, host->resident_bytes), out);
	status_print_size("VmRSS", host->resident_bytes, out);
	status_print_size("RssAnon",
	                  host->resident_bytes - MIN(host->resident_file_bytes, host->resident_bytes), out);
	status_print_size("RssFile", host->resident_file_bytes, out);
	status_print_size("RssShmem", 0, out);
	status_print_size("VmData", footprint.mapped.data_bytes, out);
	status_print_size("VmStk", footprint.mapped.stack_bytes, out);
	status_print_size("VmExe", code_bytes, out);
	status_print_size("VmLib", footprint.mapped.executable_bytes - code_bytes, out);
	status_print_size("VmSwap", 0, out);
	text_printf(out, "CoreDumping:\t0\nTHP_enabled:\t%d\n",
	            !task->process->attributes.huge_pages_disabled);
}

static void status_print_bits(const char *label, uint64_t bits, struct text *out)
{
	text_printf(out, "%s:\t%016" PRIx64 "\n", label, bits);
}

static void status_print_signals(const struct task *task, struct text *out)
{
	text_printf(out, "Threads:\t%u\nSigQ:\t%" PRIu64 "/%" PRIu64 "\n", task->process->task_count,
	            signals_queued_for_user(task), task_limit(task, LX_RLIMIT_SIGPENDING));
	status_print_bits("SigPnd", task->signals.pending.set, out);
	status_print_bits("ShdPnd", task->process->signals.pending.set, out);
	status_print_bits("SigBlk", task->signals.blocked, out);
	status_print_bits("SigIgn", signals_ignored(task->process), out);
	status_print_bits("SigCgt", signals_caught(task->process), out);
}

static void status_print_privileges(const struct task *task, struct text *out)
{
	const struct capability_sets *capabilities = &task->cred->capabilities;
	status_print_bits("CapInh", capabilities->inheritable, out);
	status_print_bits("CapPrm", capabilities->permitted, out);
	status_print_bits("CapEff", capabilities->effective, out);
	status_print_bits("CapBnd", capabilities->bounding, out);
	status_print_bits("CapAmb", capabilities->ambient, out);
	text_printf(out, "NoNewPrivs:\t%d\nSeccomp:\t%u\nSeccomp_filters:\t%u\n",
	            task->attributes.no_new_privs, task->attributes.seccomp_mode, seccomp_filter_count(task));
}

int proc_show_status(const struct synthetic_access *access, struct text *out)
{
	const struct task *task = access->subject;
	status_print_identity(access, out);
	if (task->mm)
		status_print_memory(task, out);
	status_print_signals(task, out);
	status_print_privileges(task, out);
	text_printf(out, "Cpus_allowed:\t");
	synthetic_print_cpu_mask(task->attributes.scheduling.affinity.words, out);
	text_printf(out, "Cpus_allowed_list:\t");
	synthetic_print_cpu_list(task->attributes.scheduling.affinity.words, out);
	text_printf(out, "Mems_allowed:\t00000001\nMems_allowed_list:\t0\n");
	text_printf(out, "voluntary_ctxt_switches:\t%" PRIu64 "\nnonvoluntary_ctxt_switches:\t0\n",
	            task_usage(task).voluntary_switches);
	return 0;
}

static void fields_print(const uint64_t *fields, size_t count, struct text *out)
{
	for (size_t i = 0; i < count; i++)
		text_printf(out, " %" PRIu64, fields[i]);
}

/* Fields 1 to 9. */
static void stat_print_identity(const struct synthetic_access *access, struct text *out)
{
	const struct task *task = access->subject;
	const struct process *process = task->process;
	const struct tty *tty =
	        process->group && !process->has_left_terminal ? process->group->session->tty : NULL;
	const struct process_group *foreground = tty ? tty_foreground_group(tty) : NULL;
	text_printf(out, "%d (%s) %c %d %d %d %u %d %u", pid_number_in(access->pids, task->pid), task->name,
	            task_state_letter(task), parent_id(access),
	            pid_number_in(access->pids, group_pid(process)),
	            pid_number_in(access->pids, session_pid(process)), tty ? tty_device_number(tty) : 0,
	            foreground ? pid_number_in(access->pids, foreground->pid) : -1,
	            (task->life == TASK_ALIVE ? 0 : FLAG_EXITING) |
	                    (process->has_executed ? 0 : FLAG_FORKED_WITHOUT_EXEC));
}

/* Fields 10 to 22. */
static void stat_print_usage(const struct synthetic_access *access, const struct footprint *footprint,
                             struct text *out)
{
	const struct task *task = access->subject;
	const struct usage own =
	        access->argument == PROC_PROCESS ? process_usage(task->process) : task_usage(task);
	const struct usage *children = &task->process->attributes.children;
	const uint64_t counts[] = {
	        own.minor_faults + footprint->host.minor_faults,
	        children->minor_faults,
	        own.major_faults + footprint->host.major_faults,
	        children->major_faults,
	        own.cpu.user_ns / NS_PER_TICK,
	        own.cpu.system_ns / NS_PER_TICK,
	        children->cpu.user_ns / NS_PER_TICK,
	        children->cpu.system_ns / NS_PER_TICK,
	};
	fields_print(counts, ARRAY_SIZE(counts), out);

	const struct scheduling *scheduling = &task->attributes.scheduling;
	text_printf(out, " %d %d %u 0 %lld",
	            scheduling->priority ? -1 - (int)scheduling->priority
	                                 : DEFAULT_PRIORITY + scheduling->nice,
	            scheduling->nice, task->process->task_count, task->start_ns / NS_PER_TICK);
}

int proc_show_stat(const struct synthetic_access *access, struct text *out)
{
	const struct task *task = access->subject;
	const struct footprint footprint = footprint_of(task);
	stat_print_identity(access, out);
	stat_print_usage(access, &footprint, out);

	/* Addresses would give away the randomised layout. */
	const bool may_inspect = task_may_inspect(access->caller, task, INSPECT_BY_FILESYSTEM_IDS);
	const struct mm_layout layout =
	        task->mm && may_inspect ? *mm_layout(task->mm) : (struct mm_layout){0};
	const uint64_t fields[] = {
	        footprint.mapped.mapped_bytes,
	        pages(footprint.host.resident_bytes),
	        task_limit(task, LX_RLIMIT_RSS),
	        layout.code_start,
	        layout.code_end,
	        layout.stack_start,
	        0, /* kstkesp */
	        0, /* kstkeip */
	        task->signals.pending.set & STAT_SIGNALS,
	        task->signals.blocked & STAT_SIGNALS,
	        signals_ignored(task->process) & STAT_SIGNALS,
	        signals_caught(task->process) & STAT_SIGNALS,
	        0, /* wchan */
	        0, /* nswap */
	        0, /* cnswap */
	        task->process->exit_signal,
	        0, /* processor */
	        task->attributes.scheduling.priority,
	        task->attributes.scheduling.policy,
	        0, /* delayacct_blkio_ticks */
	        0, /* guest_time */
	        0, /* cguest_time */
	        layout.data_start,
	        layout.data_end,
	        layout.heap_start,
	        layout.arguments_start,
	        layout.arguments_end,
	        layout.environment_start,
	        layout.environment_end,
	        may_inspect ? task->exit_status : 0,
	};
	fields_print(fields, ARRAY_SIZE(fields), out);
	text_printf(out, "\n");
	return 0;
}

int proc_show_statm(const struct synthetic_access *access, struct text *out)
{
	const struct task *task = access->subject;
	const struct footprint footprint = footprint_of(task);
	text_printf(out, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " 0 %" PRIu64 " 0\n",
	            pages(footprint.mapped.mapped_bytes), pages(footprint.host.resident_bytes),
	            pages(footprint.host.resident_file_bytes),
	            task->mm ? pages(program_code_bytes(task->mm)) : 0,
	            pages(footprint.mapped.data_bytes + footprint.mapped.stack_bytes));
	return 0;
}

static void limit_print(uint64_t limit, struct text *out)
{
	if (limit == LX_RLIM_INFINITY)
		text_printf(out, "%-20s ", "unlimited");
	else
		text_printf(out, "%-20" PRIu64 " ", limit);
}

int proc_show_limits(const struct synthetic_access *access, struct text *out)
{
	static const struct {
		const char *name;
		const char *unit;
	} labels[LX_RLIMIT_COUNT] = {
	        [LX_RLIMIT_CPU] = {"cpu time", "seconds"},
	        [LX_RLIMIT_FSIZE] = {"file size", "bytes"},
	        [LX_RLIMIT_DATA] = {"data size", "bytes"},
	        [LX_RLIMIT_STACK] = {"stack size", "bytes"},
	        [LX_RLIMIT_CORE] = {"core file size", "bytes"},
	        [LX_RLIMIT_RSS] = {"resident set", "bytes"},
	        [LX_RLIMIT_NPROC] = {"processes", "processes"},
	        [LX_RLIMIT_NOFILE] = {"open files", "files"},
	        [LX_RLIMIT_MEMLOCK] = {"locked memory", "bytes"},
	        [LX_RLIMIT_AS] = {"address space", "bytes"},
	        [LX_RLIMIT_LOCKS] = {"file locks", "locks"},
	        [LX_RLIMIT_SIGPENDING] = {"pending signals", "signals"},
	        [LX_RLIMIT_MSGQUEUE] = {"msgqueue size", "bytes"},
	        [LX_RLIMIT_NICE] = {"nice priority", ""},
	        [LX_RLIMIT_RTPRIO] = {"realtime priority", ""},
	        [LX_RLIMIT_RTTIME] = {"realtime timeout", "us"},
	};
	text_printf(out, "%-25s %-20s %-20s %-10s\n", "Limit", "Soft Limit", "Hard Limit", "Units");
	for (size_t resource = 0; resource < LX_RLIMIT_COUNT; resource++) {
		const struct lx_rlimit *limit = &access->subject->process->attributes.limits[resource];
		text_printf(out, "Max %-21s ", labels[resource].name);
		limit_print(limit->soft, out);
		limit_print(limit->hard, out);
		text_printf(out, "%-*s\n", *labels[resource].unit ? 10 : 0, labels[resource].unit);
	}
	return 0;
}
