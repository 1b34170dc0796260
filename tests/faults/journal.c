/*
 * Appends numbered lines to the file `journal`, and prints each once fsync has acknowledged it, until stdin
 * ends. Between lines it makes threads and runs programs, any of which may be killed.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/workload.h"

static void *program_run(void *unused)
{
	const pid_t child = fork();
	if (child == 0) {
		execl("/bin/true", "true", NULL);
		_exit(EXIT_FAILURE);
	}
	if (child > 0)
		MUST(waitpid(child, NULL, 0));
	return unused;
}

int main(void)
{
	for (long number = 0; MUST(poll(&(struct pollfd){STDIN_FILENO, .events = POLLIN}, 1, 0)) == 0;
	     number++) {
		pthread_t thread;
		const int error = pthread_create(&thread, NULL, program_run, NULL);
		const int journal = MUST(open("journal", O_WRONLY | O_CREAT | O_APPEND, 0644));
		MUST(dprintf(journal, "%ld\n", number));
		MUST(fsync(journal));
		MUST(close(journal));
		MUST(dprintf(STDOUT_FILENO, "%ld\n", number));
		if (!error)
			pthread_join(thread, NULL);
	}
	return EXIT_SUCCESS;
}
