/* The first step of loading: finding the files, and reading their headers. */
#include "sentry/loader/program.h"

#include <string.h>

#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/loader/script.h"
#include "sentry/security/denied_programs.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/inode.h"

/* How many scripts may interpret one another, as on Linux. */
#define MAX_SCRIPT_DEPTH 5
/* Enough for the segment table and the interpreter's name of a usual program, so one read does. */
#define HEAD_BYTES 1024

/* An executable file and its first bytes. */
struct candidate {
	struct file *file;
	uint8_t head[HEAD_BYTES];
	size_t head_length;
};

static void candidate_cleanup(struct candidate *candidate)
{
	file_cleanup(&candidate->file);
}

static struct bytes candidate_head(const struct candidate *candidate)
{
	return (struct bytes){candidate->head, candidate->head_length};
}

/* Replaces the file that the candidate had. */
static int candidate_open(struct candidate *candidate, struct task *task, int directory_fd, const char *path,
                          uint32_t walk_flags)
{
	OWNED(file) *file = NULL;
	TRY(path_open_executable(task, directory_fd, path, walk_flags, &file));
	TRY(denied_programs_check(task, path, file));
	if (file->inode->writers > 0)
		return -ETXTBSY;
	candidate->head_length = TRY(file_read_at(task, file, candidate->head, sizeof candidate->head, 0));
	candidate_cleanup(candidate);
	candidate->file = TAKE(file);
	return 0;
}

/* -ENOEXEC if the file ends first. */
static int candidate_read(const struct candidate *candidate, struct task *task, void *buffer, size_t length,
                          uint64_t offset)
{
	if (offset + length <= candidate->head_length) {
		memcpy(buffer, candidate->head + offset, length);
		return 0;
	}
	return (size_t)TRY(file_read_at(task, candidate->file, buffer, length, (int64_t)offset)) == length
	               ? 0
	               : -ENOEXEC;
}

static int elf_file_read(struct elf_file *elf, struct task *task, const struct candidate *candidate)
{
	TRY(elf_header_decode(candidate_head(candidate), &elf->header));
	const size_t table_bytes = elf->header.segment_count * sizeof(struct lx_elf_segment);
	elf->segments = memory_alloc(table_bytes);
	if (!elf->segments)
		return -ENOMEM;
	TRY(candidate_read(candidate, task, elf->segments, table_bytes, elf->header.segments_offset));
	TRY(elf_summarise(&elf->header, elf->segments, &elf->summary));
	elf->file = file_ref(candidate->file);
	return 0;
}

static int open_interpreter(struct program *program, struct task *task, const struct candidate *main)
{
	const struct elf_summary *summary = &program->main.summary;
	char path[LX_PATH_MAX];
	TRY(candidate_read(main, task, path, summary->interpreter_size, summary->interpreter_offset));
	if (path[summary->interpreter_size - 1] != '\0')
		return -ENOEXEC;

	OWNED(candidate) interpreter = {0};
	TRY(candidate_open(&interpreter, task, LX_AT_FDCWD, path, WALK_FOLLOW));
	if (interpreter.head_length < sizeof(struct lx_elf_header))
		return -EIO;
	const int result = elf_file_read(&program->interpreter, task, &interpreter);
	return result == -ENOEXEC ? -ELIBBAD : result;
}

/* The script's own first argument gives way to the interpreter, its argument, and the script's path. */
static int add_script_arguments(struct program *program, const struct script_line *line,
                                const char *script_path)
{
	OWNED(string_list) front = {0};
	TRY(string_list_add(&front, line->interpreter, &program->budget_bytes));
	if (line->argument[0] != '\0')
		TRY(string_list_add(&front, line->argument, &program->budget_bytes));
	TRY(string_list_add(&front, script_path, &program->budget_bytes));
	return string_list_replace_first(&program->arguments, &front);
}

static int follow_scripts(struct program *program, struct task *task, struct candidate *candidate)
{
	struct script_line line;
	for (int depth = 0; script_line_decode(candidate_head(candidate), &line) == 0; depth++) {
		if (program->path_is_lost)
			return -ENOENT;
		if (depth == MAX_SCRIPT_DEPTH)
			return -ELOOP;
		/* A script that interprets another is known by the name that the other gave it. */
		const char *path = text_string(depth == 0 ? &program->path : &program->arguments.packed);
		TRY(add_script_arguments(program, &line, path));
		TRY(candidate_open(candidate, task, LX_AT_FDCWD, line.interpreter, WALK_FOLLOW));
	}
	return 0;
}

static bool may_read(const struct task *task, const struct elf_file *elf)
{
	return !elf->file || inode_permission(elf->file->inode, task->cred, ACCESS_READ) == 0;
}

static int read_program(struct program *program, struct task *task, struct candidate *candidate)
{
	/* Programs that assume an argv[0] would otherwise take the environment for arguments. */
	if (program->arguments.count == 0)
		TRY(string_list_add(&program->arguments, "", &program->budget_bytes));
	TRY(follow_scripts(program, task, candidate));
	TRY(elf_file_read(&program->main, task, candidate));
	if (program->main.summary.interpreter_size > 0)
		TRY(open_interpreter(program, task, candidate));
	program->is_readable = may_read(task, &program->main) && may_read(task, &program->interpreter);
	return 0;
}

static int program_new(const struct task *task, int directory_fd, const char *path, struct program **out)
{
	OWNED(program) *program = memory_new(struct program);
	if (!program)
		return -ENOMEM;
	if (directory_fd == LX_AT_FDCWD || path[0] == '/') {
		text_printf(&program->path, "%s", path);
	} else {
		text_printf(&program->path, "/dev/fd/%d%s%s", directory_fd, path[0] ? "/" : "", path);
		program->path_is_lost = fd_table_peek(task->fds, directory_fd) &&
		                        fd_is_close_on_exec(task->fds, directory_fd);
	}
	TRY(text_status(&program->path));
	program->budget_bytes = strings_budget_bytes(task) - program->path.length;
	*out = TAKE(program);
	return 0;
}

int program_open(struct task *task, int32_t directory_fd, const char *path, guest_addr argv_addr,
                 guest_addr envp_addr, uint32_t flags, struct program **out)
{
	if (flags & ~(LX_AT_SYMLINK_NOFOLLOW | LX_AT_EMPTY_PATH))
		return -EINVAL;
	OWNED(candidate) candidate = {0};
	TRY(candidate_open(&candidate, task, directory_fd, path, walk_flags_of_at(flags)));

	OWNED(program) *program = NULL;
	TRY(program_new(task, directory_fd, path, &program));
	TRY(string_list_copy_in(&program->arguments, task, argv_addr, &program->budget_bytes));
	TRY(string_list_copy_in(&program->environment, task, envp_addr, &program->budget_bytes));
	TRY(read_program(program, task, &candidate));
	*out = TAKE(program);
	return 0;
}

int program_open_first(struct task *task, const char *path, const char *const *argv, const char *const *envp,
                       struct program **out)
{
	OWNED(candidate) candidate = {0};
	TRY(candidate_open(&candidate, task, LX_AT_FDCWD, path, WALK_FOLLOW));

	OWNED(program) *program = NULL;
	TRY(program_new(task, LX_AT_FDCWD, path, &program));
	for (; *argv; argv++)
		TRY(string_list_add(&program->arguments, *argv, &program->budget_bytes));
	for (; *envp; envp++)
		TRY(string_list_add(&program->environment, *envp, &program->budget_bytes));
	TRY(read_program(program, task, &candidate));
	*out = TAKE(program);
	return 0;
}

static void elf_file_cleanup(struct elf_file *elf)
{
	file_cleanup(&elf->file);
	memory_free(elf->segments);
}

void program_free(struct program *program)
{
	elf_file_cleanup(&program->main);
	elf_file_cleanup(&program->interpreter);
	string_list_cleanup(&program->arguments);
	string_list_cleanup(&program->environment);
	text_cleanup(&program->path);
	memory_free(program);
}

struct file *program_file(const struct program *program)
{
	return program->main.file;
}

bool program_is_readable(const struct program *program)
{
	return program->is_readable;
}

const char *program_name(const struct program *program)
{
	const char *path = text_string(&program->path);
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
