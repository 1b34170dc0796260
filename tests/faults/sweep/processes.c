/* Scenarios of processes, threads, signals and namespaces. */
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/faults/sweep/trial.h"

#define THREAD_COUNT 3

void scenario_fork(void)
{
	const pid_t child = STEP(fork());
	if (child == 0) {
		STEP(setsid());
		const pid_t grandchild = STEP(fork());
		if (grandchild > 0)
			child_join(grandchild);
		_exit(TRIAL_DONE);
	}
	child_join(child);
}

static void program_run(const char *path)
{
	char *const arguments[] = {"program", QUIT_ARGUMENT, NULL};
	const pid_t child = STEP(fork());
	if (child == 0)
		STEP(execv(path, arguments));
	child_join(child);
}

void scenario_exec(void)
{
	program_run("/proc/self/exe");

	/* The interpreter is dynamic; asking it for its version loads no library. */
	static const char script[] = "#!/lib64/ld-linux-x86-64.so.2 --version\n";
	const int file = STEP(creat("script", 0755));
	EXPECT(STEP(write(file, script, sizeof script - 1)) == sizeof script - 1);
	STEP(close(file));
	STEP(dup2(STEP(open("/dev/null", O_WRONLY)), STDOUT_FILENO));
	program_run("script");

	const pid_t child = (pid_t)STEP(syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0));
	if (child == 0)
		STEP(execl("/proc/self/exe", "program", QUIT_ARGUMENT, NULL));
	child_join(child);
}

static void *barrier_pass(void *barrier)
{
	pthread_barrier_wait(barrier);
	return barrier;
}

void scenario_threads(void)
{
	static pthread_barrier_t barrier;
	pthread_t threads[THREAD_COUNT];
	pthread_barrier_init(&barrier, NULL, THREAD_COUNT + 1);
	for (int i = 0; i < THREAD_COUNT; i++) {
		errno = pthread_create(&threads[i], NULL, barrier_pass, &barrier);
		STEP(errno ? -1 : 0);
	}
	barrier_pass(&barrier);
	for (int i = 0; i < THREAD_COUNT; i++) {
		void *result;
		EXPECT(pthread_join(threads[i], &result) == 0 && result == &barrier);
	}
}

static volatile sig_atomic_t handled_count;

static void signal_count(int number)
{
	(void)number;
	handled_count++;
}

void scenario_signals(void)
{
	STEP(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = signal_count}, NULL));
	STEP(kill(getpid(), SIGUSR1));
	EXPECT(handled_count == 1);

	sigset_t set;
	siginfo_t info;
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	sigaddset(&set, SIGALRM);
	STEP(sigprocmask(SIG_BLOCK, &set, NULL));
	STEP(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 7}));
	EXPECT(STEP(sigwaitinfo(&set, &info)) == SIGRTMIN && info.si_value.sival_int == 7);

	timer_t timer;
	STEP(timer_create(CLOCK_MONOTONIC, NULL, &timer));
	STEP(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
	EXPECT(STEP(sigwaitinfo(&set, &info)) == SIGALRM);
}

void scenario_namespaces(void)
{
	STEP(mkdir("one", 0755));
	STEP(mkdir("two", 0755));
	STEP(unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWNET | CLONE_NEWPID));
	STEP(mount("none", "one", "tmpfs", 0, "size=1m"));
	STEP(mount(NULL, "one", NULL, MS_SHARED, NULL));
	STEP(mount("one", "two", NULL, MS_BIND | MS_REC, NULL));
	STEP(mkdir("one/inner", 0755));
	STEP(mount("none", "one/inner", "proc", 0, NULL));
	STEP(access("two/inner/meminfo", R_OK));
	STEP(umount2("one", MNT_DETACH));
	scenario_fork();
	STEP(unshare(CLONE_NEWUSER));
}

/* Whatever is left goes with the namespace. */
void scenario_system_v(void)
{
	STEP(unshare(CLONE_NEWIPC));
	const int semaphores = STEP(semget(IPC_PRIVATE, 2, 0600));
	STEP(semop(semaphores, &(struct sembuf){.sem_op = 1, .sem_flg = SEM_UNDO}, 1));
	EXPECT(STEP(semctl(semaphores, 0, GETVAL)) == 1);
	*(char *)STEP(shmat(STEP(shmget(IPC_PRIVATE, PAGE_BYTES, 0600)), NULL, 0)) = 1;

	long message[2] = {1, 2};
	const int queue = STEP(msgget(IPC_PRIVATE, 0600));
	STEP(msgsnd(queue, message, sizeof(long), 0));
	EXPECT(STEP(msgrcv(queue, message, sizeof(long), 0, 0)) == sizeof(long));
	STEP(mq_send(STEP(mq_open("/queue", O_RDWR | O_CREAT, 0600, NULL)), "text", 4, 0));
}
