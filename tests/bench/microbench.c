/*
 * The timed part of the benchmark, which runs inside whatever is measured. It prints seconds.
 *
 *     microbench CASE [N]         for one operation, averaged over a short run; N sizes a growth case
 *     microbench time COMMAND...  for the command, whose own output is dropped
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define RUN_SECONDS 0.3
#define PAGE_BYTES 4096
#define TOUCHED_PAGES 16
#define DATA_FILE "microbench.data"
#define SLEEPER_STACK_BYTES 65536
/* A round takes about 20 microseconds. */
#define WORK_ROUNDS 2000
#define STEPS_PER_ROUND 12000

static long population;
static int input_fd;
static int output_fd;

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static double now_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void child_await(pid_t child)
{
	int status;
	must(waitpid(child, &status, 0), "waitpid");
	if (status != 0)
		errx(1, "a child ended with wait status %#x", status);
}

static void null_open(void)
{
	output_fd = must(open("/dev/null", O_WRONLY), "/dev/null");
}

static void byte_write(void)
{
	must(write(output_fd, "x", 1), "write");
}

static void data_file_create(void)
{
	static const char page[PAGE_BYTES] = {1};
	input_fd = must(open(DATA_FILE, O_RDWR | O_CREAT, 0644), DATA_FILE);
	must(write(input_fd, page, sizeof page), "write");
}

static void file_stat(void)
{
	struct stat status;
	must(stat(DATA_FILE, &status), "stat");
}

static void file_open_close(void)
{
	close(must(open(DATA_FILE, O_RDONLY), "open"));
}

static void page_read(void)
{
	char page[PAGE_BYTES];
	must(pread(input_fd, page, sizeof page, 0), "pread");
}

/* Forks a child that sends each byte back until this process has gone. */
static void echo_start(int child_input, int child_output)
{
	if (must(fork(), "fork") > 0)
		return;
	close(input_fd);
	close(output_fd);
	char byte;
	while (read(child_input, &byte, 1) == 1 && write(child_output, &byte, 1) == 1)
		continue;
	_exit(0);
}

static void pipes_connect(void)
{
	int there[2];
	int back[2];
	must(pipe(there), "pipe");
	must(pipe(back), "pipe");
	output_fd = there[1];
	input_fd = back[0];
	echo_start(there[0], back[1]);
}

static void tcp_connect(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t length = sizeof address;
	const int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	must(bind(listener, (struct sockaddr *)&address, length), "bind");
	must(getsockname(listener, (struct sockaddr *)&address, &length), "getsockname");
	must(listen(listener, 1), "listen");

	input_fd = output_fd = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	must(connect(output_fd, (struct sockaddr *)&address, length), "connect");
	const int peer = must(accept(listener, NULL, NULL), "accept");
	const int on = 1;
	must(setsockopt(output_fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
	must(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
	echo_start(peer, peer);
}

static void ping_pong(void)
{
	char byte;
	byte_write();
	must(read(input_fd, &byte, 1), "read");
}

static void pages_map_touch_unmap(void)
{
	const size_t length = TOUCHED_PAGES * PAGE_BYTES;
	volatile char *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		err(1, "mmap");
	for (size_t offset = 0; offset < length; offset += PAGE_BYTES)
		pages[offset] = 1;
	must(munmap((void *)pages, length), "munmap");
}

static void *thread_return(void *argument)
{
	return argument;
}

static void thread_create_join(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, thread_return, NULL) != 0 || pthread_join(thread, NULL) != 0)
		errx(1, "cannot run a thread");
}

static void fork_wait(void)
{
	const pid_t child = must(fork(), "fork");
	if (child == 0)
		_exit(0);
	child_await(child);
}

static void command_run(char *const *command)
{
	pid_t child;
	if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) != 0)
		errx(1, "cannot start %s", command[0]);
	child_await(child);
}

static void vfork_exec_wait(void)
{
	static char *const command[] = {"/bin/true", NULL};
	const pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is timed
	if (child == 0) {
		execve(command[0], command, environ);
		_exit(127);
	}
	child_await(must(child, "vfork"));
}

/* glibc's child first resets every signal, with some 120 calls. */
static void spawn_wait(void)
{
	command_run((char *const[]){"/bin/true", NULL});
}

static void signal_handle(int number)
{
	(void)number;
}

static void handler_install(void)
{
	signal(SIGUSR1, signal_handle);
}

static void signal_self(void)
{
	static pid_t self;
	if (!self)
		self = getpid();
	must(kill(self, SIGUSR1), "kill");
}

static void *worker_run(void *argument)
{
	unsigned long state = 1;
	for (int round = 0; round < WORK_ROUNDS; round++) {
		for (int step = 0; step < STEPS_PER_ROUND; step++) {
			state = state * 6364136223846793005UL + 1;
			__asm__ volatile("" : "+r"(state));
		}
		getppid();
	}
	return argument;
}

static void two_threads_work(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, worker_run, NULL) != 0)
		errx(1, "cannot start a thread");
	worker_run(NULL);
	pthread_join(thread, NULL);
}

static void two_processes_work(void)
{
	const pid_t child = must(fork(), "fork");
	worker_run(NULL);
	if (child == 0)
		_exit(0);
	child_await(child);
}

static void *sleeper_run(void *argument)
{
	pause();
	return argument;
}

static void sleepers_start(void)
{
	pipes_connect();
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SLEEPER_STACK_BYTES);
	for (long i = 0; i < population; i++) {
		pthread_t thread;
		if (pthread_create(&thread, &attributes, sleeper_run, NULL) != 0)
			errx(1, "cannot start thread %ld", i);
	}
}

static void epoll_fill(void)
{
	struct rlimit limit;
	must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");

	input_fd = must(epoll_create1(0), "epoll_create1");
	for (long i = 0; i < population; i++) {
		output_fd = must(eventfd(0, 0), "eventfd");
		struct epoll_event event = {.events = EPOLLIN};
		must(epoll_ctl(input_fd, EPOLL_CTL_ADD, output_fd, &event), "epoll_ctl");
	}
}

static void event_post_and_collect(void)
{
	struct epoll_event event;
	eventfd_t count;
	must(eventfd_write(output_fd, 1), "eventfd_write");
	must(epoll_wait(input_fd, &event, 1, -1), "epoll_wait");
	must(eventfd_read(output_fd, &count), "eventfd_read");
}

/* Neighbours differ in protection, so that they are not merged. */
static void mappings_fill(void)
{
	for (long i = 0; i < population; i++)
		if (mmap(NULL, PAGE_BYTES, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		         0) == MAP_FAILED)
			err(1, "mmap");
}

static void folder_fill(void)
{
	for (long i = 0; i < population; i++) {
		char name[sizeof "9223372036854775807"];
		snprintf(name, sizeof name, "%ld", i);
		close(must(creat(name, 0644), name));
	}
}

static void file_create_stat_remove(void)
{
	close(must(creat(DATA_FILE, 0644), DATA_FILE));
	file_stat();
	must(unlink(DATA_FILE), "unlink");
}

static const struct {
	const char *name;
	void (*prepare)(void);
	void (*operation)(void);
} cases[] = {
        {"write", null_open, byte_write},
        {"stat", data_file_create, file_stat},
        {"open", data_file_create, file_open_close},
        {"pread", data_file_create, page_read},
        {"pipe", pipes_connect, ping_pong},
        {"tcp", tcp_connect, ping_pong},
        {"mmap", NULL, pages_map_touch_unmap},
        {"thread", NULL, thread_create_join},
        {"fork", NULL, fork_wait},
        {"exec", NULL, vfork_exec_wait},
        {"spawn", NULL, spawn_wait},
        {"signal", handler_install, signal_self},
        {"two-threads", NULL, two_threads_work},
        {"two-processes", NULL, two_processes_work},
        {"sleepers", sleepers_start, ping_pong},
        {"epoll", epoll_fill, event_post_and_collect},
        {"mappings", mappings_fill, pages_map_touch_unmap},
        {"folder", folder_fill, file_create_stat_remove},
};

/* Doubles the count until a run is long enough. The shorter runs are the warm-up. */
static double operation_time(void (*operation)(void))
{
	for (long count = 1;; count *= 2) {
		const double start = now_seconds();
		for (long i = 0; i < count; i++)
			operation();
		const double elapsed = now_seconds() - start;
		if (elapsed >= RUN_SECONDS / 2)
			return elapsed / count;
	}
}

static double command_time(char *const *command)
{
	const int report_fd = must(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "dup");
	null_open();
	must(dup2(output_fd, STDOUT_FILENO), "dup2");
	const double start = now_seconds();
	command_run(command);
	const double elapsed = now_seconds() - start;
	must(dup2(report_fd, STDOUT_FILENO), "dup2");
	return elapsed;
}

int main(int count, char **arguments)
{
	if (count > 2 && strcmp(arguments[1], "time") == 0)
		return printf("%.9f\n", command_time(arguments + 2)) < 0;

	population = count > 2 ? strtol(arguments[2], NULL, 10) : 1;
	for (size_t i = 0; count > 1 && i < sizeof cases / sizeof cases[0]; i++) {
		if (strcmp(arguments[1], cases[i].name) != 0)
			continue;
		if (cases[i].prepare)
			cases[i].prepare();
		return printf("%.12f\n", operation_time(cases[i].operation)) < 0;
	}
	errx(1, "usage: microbench CASE [N] | microbench time COMMAND...");
}
