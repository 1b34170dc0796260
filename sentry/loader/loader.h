/*
 * Loading a program into a new address space, in two steps so that the caller can work out the new
 * credentials in between. Neither step changes the calling task, so a failed exec returns to the old program.
 * The files, their headers and the arguments are distrusted.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/types.h"
#include "abi/x86_64/registers.h"
#include "base/error.h"
#include "base/owned.h"

struct cred;
struct file;
struct mm;
struct platform_thread;
struct task;

/* An ELF file with its interpreter, arguments and environment, after following any `#!` lines. */
struct program;

/* Blocks. The arguments of execveat, with `path` already copied in. `flags` are checked here. */
MUST_CHECK int program_open(struct task *task, int32_t directory_fd, const char *path, guest_addr argv_addr,
                            guest_addr envp_addr, uint32_t flags, struct program **out);

/* Blocks. The same for the first program, from NULL-terminated arrays. `task` needs no address space. */
MUST_CHECK int program_open_first(struct task *task, const char *path, const char *const *argv,
                                  const char *const *envp, struct program **out);

void program_free(struct program *program);
DEFINE_OWNED(program, program_free)

/* The ELF file, whose set-id bits and capabilities count. */
struct file *program_file(const struct program *program);
/* False if the caller may execute the file but not read it, so that the process must not be dumpable. */
bool program_is_readable(const struct program *program);
/* The last component of the path, for the task's name. Not truncated. */
const char *program_name(const struct program *program);

/* The caller owns `mm` and `thread`. */
struct loaded_program {
	struct mm *mm;
	struct platform_thread *thread;
	struct registers registers;
};

/*
 * Blocks. `cred` is what the program will run with, and `secure` its AT_SECURE. The limits and the
 * personality are those of `task`.
 */
MUST_CHECK int program_load(struct task *task, const struct program *program, const struct cred *cred,
                            bool secure, struct loaded_program *out);
