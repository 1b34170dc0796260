/*
 * The syscall fuzzer's workload. It reads programs from stdin, runs each in namespaces of its own, and writes
 * a byte after each. program.py has their format. It makes arbitrary calls as root, so it runs only in a
 * sandbox.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/syscall-fuzz/shortage.h"

#define ARENA_ADDRESS 0x20000000
#define ARENA_BYTES (1 << 20)
#define MAX_CALLS 128
#define MAX_NUMBER 512
#define ARGUMENT_COUNT 6
/* The first lanes are threads of one process. Each of the others goes to the next child that a call makes. */
#define THREAD_LANES 3
#define LANE_COUNT 5
/* Small, since mlockall fills it. */
#define STACK_BYTES (128 << 10)
/* A lane that has not returned is looked at this often, to see whether it has blocked. */
#define LOOK_INTERVAL_NS 300000
#define MAX_LOOKS 16
#define TRACER_PATIENCE_MS 100

enum manner {
	MANNER_WAIT,      /* until it has returned or seems blocked */
	MANNER_RACE,      /* not at all */
	MANNER_INTERRUPT, /* and then send it a signal */
};

struct call {
	uint8_t lane;
	uint8_t manner;
	uint8_t indirect; /* bit N: argument N is the address of the value */
	uint32_t number;
	uint64_t arguments[ARGUMENT_COUNT];
};

static struct {
	uint32_t call_count;
	uint32_t image_bytes;
	struct call calls[MAX_CALLS];
} program;

/* It starts with the latest result of each call number, and the program's buffers follow. */
static uint64_t *arena;

static struct board {
	atomic_uint lanes_taken;
	struct lane {
		atomic_uint call; /* one more than its index; 0 when idle */
		atomic_int thread_id;
	} lanes[LANE_COUNT];
} * board;

static void word_wake(atomic_uint *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

static long call_make(const struct call *call)
{
	uint64_t values[ARGUMENT_COUNT];
	for (int i = 0; i < ARGUMENT_COUNT; i++)
		values[i] =
		        call->indirect >> i & 1 ? *(const uint64_t *)call->arguments[i] : call->arguments[i];
	return syscall(call->number, values[0], values[1], values[2], values[3], values[4], values[5]);
}

static bool makes_a_child(uint32_t number)
{
	return number == SYS_fork || number == SYS_vfork || number == SYS_clone || number == SYS_clone3;
}

static void *lane_serve(void *first)
{
	for (struct lane *lane = first;;) {
		lane->thread_id = lane->thread_id ? lane->thread_id : gettid();
		if (!lane->call) {
			syscall(SYS_futex, &lane->call, FUTEX_WAIT, 0, NULL);
			continue;
		}
		const struct call *call = &program.calls[(lane->call - 1) % MAX_CALLS];
		const long result = call_make(call);
		if (result == 0 && makes_a_child(call->number)) {
			const unsigned taken = THREAD_LANES + board->lanes_taken++;
			if (taken >= LANE_COUNT || call->number == SYS_vfork)
				_exit(0);
			lane = &board->lanes[taken];
			continue;
		}
		arena[call->number % MAX_NUMBER] = result;
		lane->call = 0;
		word_wake(&lane->call);
	}
}

static void signal_note(int number)
{
	if (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE)
		_exit(1);
}

static _Noreturn void runner_run(void)
{
	for (int number = 1; number < SIGRTMAX; number++)
		if (number != SIGQUIT && number != SIGTSTP)
			sigaction(number,
			          &(struct sigaction){.sa_handler = signal_note,
			                              .sa_flags = SA_ONSTACK | (number % 4 ? 0 : SA_RESTART)},
			          NULL);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	bool started[LANE_COUNT] = {true};
	for (uint32_t i = 0; i < program.call_count; i++) {
		const unsigned lane = program.calls[i].lane;
		pthread_t thread;
		if (lane < THREAD_LANES && !started[lane])
			started[lane] =
			        pthread_create(&thread, &attributes, lane_serve, &board->lanes[lane]) == 0;
	}
	lane_serve(&board->lanes[0]);
	_exit(0);
}

/* The director's, opened before the program can change the mounts. */
static int proc_folder;

/* One that has yet to start counts as running. */
static bool lane_is_running(const struct lane *lane)
{
	if (!lane->thread_id)
		return true;
	char text[64];
	snprintf(text, sizeof text, "%d/stat", lane->thread_id);
	const int file = openat(proc_folder, text, O_RDONLY);
	const ssize_t length = read(file, text, sizeof text);
	close(file);
	return length > 0 && memmem(text, length, ") R ", 4);
}

/* False if it has blocked or died, or takes long. */
static bool lane_await(struct lane *lane)
{
	const unsigned call = lane->call;
	for (int look = 0; lane->call && look < MAX_LOOKS && (look == 0 || lane_is_running(lane)); look++)
		syscall(SYS_futex, &lane->call, FUTEX_WAIT, call,
		        &(struct timespec){.tv_nsec = LOOK_INTERVAL_NS});
	return !lane->call;
}

static bool lane_interrupt(struct lane *lane)
{
	return syscall(SYS_tkill, lane->thread_id, SIGUSR1) == 0 && lane_await(lane);
}

/* As init it is safe from the program's signals, and its end is the end of all the program's processes. */
static _Noreturn void director_run(void)
{
	const int null = open("/dev/null", O_RDWR);
	for (int number = 0; number <= STDERR_FILENO; number++)
		dup2(null, number);
	close(null);
	setsid();
	if (mount("", "/proc", "proc", 0, NULL) < 0 || mount("", "/tmp", "tmpfs", 0, "size=8m") < 0 ||
	    chdir("/tmp") < 0)
		_exit(1);
	proc_folder = open("/proc", O_PATH);
	if (fork() == 0) {
		close(proc_folder);
		runner_run();
	}

	for (uint32_t i = 0; i < program.call_count; i++) {
		const struct call *call = &program.calls[i];
		struct lane *lane = &board->lanes[call->lane];
		if (lane->call && !lane_interrupt(lane))
			continue;
		lane->call = i + 1;
		word_wake(&lane->call);
		if (call->manner != MANNER_RACE && !lane_await(lane) && call->manner == MANNER_INTERRUPT)
			lane_interrupt(lane);
	}
	_exit(0);
}

static bool input_read(void *to, size_t length)
{
	for (size_t done = 0; done < length;) {
		const ssize_t count = read(STDIN_FILENO, (char *)to + done, length - done);
		if (count <= 0)
			return false;
		done += count;
	}
	return true;
}

static void *shared_map(void *address, size_t length)
{
	void *map = mmap(address, length, PROT_READ | PROT_WRITE,
	                 MAP_SHARED | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
	if (map == MAP_FAILED)
		err(1, "mmap");
	return map;
}

static bool is_stopped_by_tracer(pid_t process)
{
	char text[64];
	snprintf(text, sizeof text, "/proc/%d/stat", process);
	const int file = open(text, O_RDONLY);
	const ssize_t length = read(file, text, sizeof text);
	close(file);
	return length > 0 && memmem(text, length, ") t ", 4);
}

/* A program that traces its director can hold it for ever, as on Linux. Any other hang is a finding. */
static int director_await(pid_t director)
{
	struct pollfd ended = {.fd = syscall(SYS_pidfd_open, director, 0), .events = POLLIN};
	while (ended.fd >= 0 && poll(&ended, 1, TRACER_PATIENCE_MS) == 0)
		if (is_stopped_by_tracer(director))
			kill(director, SIGKILL);
	close(ended.fd);
	return waitpid(director, NULL, 0);
}

int main(void)
{
	struct utsname system;
	if (uname(&system) < 0 || !strstr(system.release, "-sentry"))
		errx(1, "this runs only in a sandbox");

	while (input_read(&program, sizeof program)) {
		arena = shared_map((void *)ARENA_ADDRESS, ARENA_BYTES);
		board = shared_map(NULL, sizeof *board);
		if (program.image_bytes > ARENA_BYTES || !input_read(arena, program.image_bytes))
			errx(1, "a malformed program");

		const pid_t director =
		        syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | SIGCHLD,
		                0, 0, 0, 0);
		if (director == 0)
			director_run();
		if (director < 0 || director_await(director) < 0 || write(STDOUT_FILENO, ".", 1) != 1)
			err(1, "cannot run a program");
		syscall(SYS_fail_allocation, 0);
		munmap(board, sizeof *board);
	}
	return 0;
}
