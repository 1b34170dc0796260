/*
 * Does what each line of stdin says, and answers with a line, so that a test can measure in between:
 *
 *   processes COUNT      that many cycles of fork, exec and wait
 *   files COUNT FOLDER   that many file operations, on names that are never used again
 *   walk COUNT FOLDER    visits the tree, which has that many files, and reads one file in READ_ONE_IN
 */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/workload.h"

#define OPERATIONS_PER_CYCLE 10
#define READ_ONE_IN 4

static void process_cycle(void)
{
	const pid_t child = MUST(fork());
	if (child == 0)
		MUST(execl("/bin/true", "true", NULL));
	int status;
	MUST(waitpid(child, &status, 0));
	if (status != 0)
		errx(EXIT_FAILURE, "a child's wait status is %d", status);
}

static void file_cycle(void)
{
	static long serial;
	char folder[32];
	char name[32];
	char moved[64];
	snprintf(folder, sizeof folder, "folder%ld", ++serial);
	snprintf(name, sizeof name, "file%ld", serial);
	snprintf(moved, sizeof moved, "%s/file", folder);

	MUST(mkdir(folder, 0755));
	const int file = MUST(open(name, O_RDWR | O_CREAT | O_EXCL, 0644));
	MUST(write(file, name, sizeof name));
	MUST(pread(file, name, sizeof name, 0));
	MUST(close(file));
	MUST(rename(name, moved));
	MUST(chmod(moved, 0600));
	MUST(stat(moved, &(struct stat){0}));
	MUST(unlink(moved));
	MUST(rmdir(folder));
}

static long visited_count;

static int entry_visit(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)place;
	if (kind != FTW_F)
		return kind == FTW_D ? 0 : -1;
	if (visited_count++ % READ_ONE_IN == 0) {
		const int file = MUST(open(path, O_RDONLY));
		MUST(read(file, &(char){0}, 1));
		MUST(close(file));
	}
	return 0;
}

static void tree_walk(long file_count)
{
	visited_count = 0;
	MUST(nftw(".", entry_visit, 16, FTW_PHYS));
	if (visited_count != file_count)
		errx(EXIT_FAILURE, "the walk met %ld files", visited_count);
}

int main(void)
{
	for (char line[4096]; fgets(line, sizeof line, stdin);) {
		char *rest = line;
		const char *job = strsep(&rest, " ");
		const long count = strtol(rest, &rest, 10);
		if (*rest++ == ' ')
			MUST(chdir(strsep(&rest, "\n")));

		if (strcmp(job, "walk") == 0)
			tree_walk(count);
		for (long i = 0; strcmp(job, "processes") == 0 && i < count; i++)
			process_cycle();
		for (long i = 0; strcmp(job, "files") == 0 && i < count; i += OPERATIONS_PER_CYCLE)
			file_cycle();
		MUST(dprintf(STDOUT_FILENO, "done\n"));
	}
	return EXIT_SUCCESS;
}
