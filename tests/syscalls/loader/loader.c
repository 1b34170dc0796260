#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define OUTPUT_BYTES 8192
#define ARGUMENTS(...) ((char *[]){__VA_ARGS__, NULL})

static void file_create(const char *name, const void *contents, size_t size, mode_t mode)
{
	const int fd = OK(open(name, O_WRONLY | O_CREAT | O_TRUNC, mode));
	assert_int_equal(write(fd, contents, size), size);
	OK(close(fd));
}

static void script_create(const char *name, const char *text)
{
	file_create(name, text, strlen(text), 0755);
}

/* Runs a program that must succeed, with an empty environment. The result lasts until the next call. */
static const char *output_of(char **argv)
{
	static char output[OUTPUT_BYTES];
	pid_t child;
	CHILD (child) {
		OK(dup2(OK(open("output", O_WRONLY | O_CREAT | O_TRUNC, 0600)), STDOUT_FILENO));
		OK(execve(argv[0], argv, (char *[]){NULL}));
	}
	expect_exit(child, 0);
	const int fd = OK(open("output", O_RDONLY));
	output[OK(read(fd, output, sizeof output - 1))] = '\0';
	OK(close(fd));
	return output;
}

static void expect_exec_fails(char *path, int error)
{
	FAILS(execv(path, ARGUMENTS(path)), error);
}

/* A whole program. The file goes on past its segment, whose end must be zeros in memory all the same. */
struct tiny_program {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	char interpreter[16];
	uint8_t code[16];
	uint8_t beyond[16];
};

/* It exits with argc, plus the first byte past the segment's part of the file. */
static struct tiny_program tiny_program(uint16_t type)
{
	const uint64_t base = type == ET_EXEC ? 0x400000 : 0;
	return (struct tiny_program){
	        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
	                               EV_CURRENT},
	                   .e_type = type,
	                   .e_machine = EM_X86_64,
	                   .e_entry = base + offsetof(struct tiny_program, code),
	                   .e_phoff = offsetof(struct tiny_program, segments),
	                   .e_phentsize = sizeof(Elf64_Phdr),
	                   .e_phnum = 2},
	        .segments[1] = {.p_type = PT_LOAD,
	                        .p_flags = PF_R | PF_W | PF_X,
	                        .p_vaddr = base,
	                        .p_filesz = offsetof(struct tiny_program, beyond),
	                        .p_memsz = 0x3000},
	        /* pop %rdi; add beyond(%rip), %dil; mov $60, %eax; syscall */
	        .code = {0x5f, 0x40, 0x02, 0x3d, 8, 0, 0, 0, 0xb8, 60, 0, 0, 0, 0x0f, 0x05},
	        .beyond = {100},
	};
}

static struct tiny_program tiny_program_interpreted_by(const char *path)
{
	struct tiny_program program = tiny_program(ET_DYN);
	snprintf(program.interpreter, sizeof program.interpreter, "%s", path);
	program.segments[0] = (Elf64_Phdr){.p_type = PT_INTERP,
	                                   .p_offset = offsetof(struct tiny_program, interpreter),
	                                   .p_filesz = sizeof program.interpreter};
	return program;
}

static void program_create(const char *name, struct tiny_program program)
{
	file_create(name, &program, sizeof program, 0755);
}

static void expect_status(const char *path, char **argv, int status)
{
	pid_t child;
	CHILD (child)
		OK(syscall(SYS_execve, path, argv, NULL));
	expect_exit(child, status);
}

TEST(static_programs_run_at_fixed_and_at_chosen_addresses)
{
	program_create("fixed", tiny_program(ET_EXEC));
	program_create("movable", tiny_program(ET_DYN));
	expect_status("fixed", ARGUMENTS("a", "b", "c"), 3);
	expect_status("movable", ARGUMENTS("a", "b"), 2);
	expect_status("fixed", NULL, 1);
}

TEST(the_interpreter_runs_in_place_of_the_program)
{
	struct tiny_program program = tiny_program_interpreted_by("interpreter");
	memset(program.code, 0xcc, sizeof program.code);
	program_create("program", program);
	expect_exec_fails("program", ENOENT);
	file_create("interpreter", (char[256]){0}, 256, 0755);
	expect_exec_fails("program", ELIBBAD);
	program_create("interpreter", tiny_program(ET_DYN));
	expect_status("program", ARGUMENTS("a", "b"), 2);
}

TEST(malformed_headers_are_refused)
{
	struct tiny_program programs[5] = {tiny_program(ET_REL), tiny_program(ET_EXEC), tiny_program(ET_EXEC),
	                                   tiny_program(ET_EXEC), tiny_program_interpreted_by("x")};
	programs[1].header.e_phentsize = 1;
	programs[2].header.e_phnum = 0;
	programs[3].header.e_phoff = UINT64_MAX - 8;
	programs[4].interpreter[sizeof programs[4].interpreter - 1] = 'x';
	for (size_t i = 0; i < 5; i++) {
		program_create("program", programs[i]);
		expect_exec_fails("program", ENOEXEC);
	}
	script_create("empty", "");
	expect_exec_fails("empty", ENOEXEC);
}

TEST(only_executable_regular_files_run)
{
	file_create("plain", "#!/bin/sh\n", 10, 0644);
	expect_exec_fails("plain", EACCES);
	expect_exec_fails(".", EACCES);
	expect_exec_fails("missing", ENOENT);
}

TEST(a_program_cannot_be_written_and_run_at_once)
{
	struct tiny_program program = tiny_program(ET_EXEC);
	/* mov $34, %eax; syscall: pause */
	memcpy(program.code, (uint8_t[]){0xb8, 34, 0, 0, 0, 0x0f, 0x05}, 7);
	program_create("program", program);
	const int writer = OK(open("program", O_WRONLY));
	expect_exec_fails("program", ETXTBSY);
	OK(close(writer));

	int executed[2];
	OK(pipe2(executed, O_CLOEXEC));
	pid_t child;
	CHILD (child)
		OK(execv("program", ARGUMENTS("program")));
	OK(close(executed[1]));
	assert_int_equal(read(executed[0], &(char){0}, 1), 0);
	FAILS(open("program", O_WRONLY), ETXTBSY);
	OK(kill(child, SIGKILL));
	expect_killed(child, SIGKILL);
	OK(open("program", O_WRONLY));
}

TEST(scripts_pass_one_argument_and_may_nest)
{
	script_create("inner", "#! \t/bin/echo one  two \t\nignored");
	script_create("outer", "#!./inner");
	assert_string_equal(output_of(ARGUMENTS("inner", "x")), "one  two inner x\n");
	assert_string_equal(output_of(ARGUMENTS("outer", "x")), "one  two ./inner outer x\n");
	script_create("loop", "#!./loop\n");
	expect_exec_fails("loop", ELOOP);
	script_create("blank", "#!  \n/bin/sh\n");
	expect_exec_fails("blank", ENOEXEC);
}

TEST(a_script_cannot_run_through_a_descriptor_that_exec_closes)
{
	script_create("script", "#!/bin/sh\nexit 7\n");
	char **argv = ARGUMENTS("script");
	FAILS(syscall(SYS_execveat, OK(open("script", O_RDONLY | O_CLOEXEC)), "", argv, NULL, AT_EMPTY_PATH),
	      ENOENT);
	FAILS(syscall(SYS_execveat, AT_FDCWD, "script", argv, NULL, 1), EINVAL);
	pid_t child;
	CHILD (child)
		OK(syscall(SYS_execveat, OK(open("script", O_RDONLY)), "", argv, NULL, AT_EMPTY_PATH));
	expect_exit(child, 7);
}

TEST(arguments_are_bounded_one_by_one_and_together)
{
	static char big[128 * 1024 + 1];
	program_create("program", tiny_program(ET_EXEC));
	OK(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}));
	memset(big, 'x', sizeof big - 1);
	FAILS(execv("program", ARGUMENTS(big)), E2BIG);
	expect_status("program", ARGUMENTS(big + 1, "b"), 2);
	FAILS(execv("program", ARGUMENTS(big + 1, big + 1, big + 1)), E2BIG);
	FAILS(execv("program", ARGUMENTS((char *)1)), EFAULT);
	FAILS(syscall(SYS_execve, "program", 1, NULL), EFAULT);

	char *many[251] = {NULL};
	for (size_t i = 0; i < 250; i++)
		many[i] = big + sizeof big - 1 - i;
	expect_status("program", many, 250);
}

TEST(addresses_are_random_unless_the_personality_says_otherwise)
{
	static char first[OUTPUT_BYTES];
	char **argv = ARGUMENTS("/bin/cat", "/proc/self/maps");
	snprintf(first, sizeof first, "%s", output_of(argv));
	assert_string_not_equal(output_of(argv), first);
	if (personality(ADDR_NO_RANDOMIZE) < 0)
		test_skip("a container's filter refuses the personality");
	snprintf(first, sizeof first, "%s", output_of(argv));
	assert_string_equal(output_of(argv), first);
	assert_non_null(strstr(first, "[stack]"));
	assert_non_null(strstr(first, "[vdso]"));
}

TEST(the_auxiliary_vector_describes_the_program)
{
	extern const Elf64_Ehdr __ehdr_start;
	assert_int_equal(getauxval(AT_PHDR), (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
	assert_int_equal(getauxval(AT_PHNUM), __ehdr_start.e_phnum);
	assert_int_equal(getauxval(AT_PAGESZ), 4096);
	assert_int_equal(getauxval(AT_EUID), geteuid());
	assert_int_equal(getauxval(AT_SECURE), 0);
	assert_string_equal((const char *)getauxval(AT_PLATFORM), "x86_64");
	assert_non_null(strstr((const char *)getauxval(AT_EXECFN), "suite_loader"));
	assert_memory_equal((const void *)getauxval(AT_BASE), ELFMAG, SELFMAG);
	assert_memory_equal((const void *)getauxval(AT_SYSINFO_EHDR), ELFMAG, SELFMAG);
	assert_memory_not_equal((const void *)getauxval(AT_RANDOM), (char[16]){0}, 16);
}
