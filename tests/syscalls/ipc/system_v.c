#include <sched.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/syscalls/memory/pages.h"

#define NOBODY 65534
#define OPERATE(id, ...)                                                                                     \
	semop(id, (struct sembuf[]){__VA_ARGS__},                                                            \
	      sizeof((struct sembuf[]){__VA_ARGS__}) / sizeof(struct sembuf))

struct message {
	long type;
	char text[8];
};

static void send_type(int queue, long type)
{
	OK(msgsnd(queue, &(struct message){type, "12345678"}, 8, 0));
}

static long receive_type(int queue, long type, int flags)
{
	struct message message;
	assert_int_equal(msgrcv(queue, &message, 8, type, flags), 8);
	return message.type;
}

static void ignore_signal(int number)
{
	(void)number;
}

TEST(keys_find_objects_and_ids_go_stale)
{
	const key_t key = 0x5e000000 | getpid();
	FAILS(msgget(key, 0), ENOENT);
	const int id = OK(msgget(key, IPC_CREAT | 0600));
	assert_int_equal(msgget(key, 0), id);
	FAILS(msgget(key, IPC_CREAT | IPC_EXCL), EEXIST);
	OK(msgctl(id, IPC_RMID, NULL));
	const int next = OK(msgget(key, IPC_CREAT | 0600));
	FAILS(msgctl(id, IPC_RMID, NULL), EINVAL);
	OK(msgctl(next, IPC_RMID, NULL));
}

TEST(other_users_are_held_to_the_mode)
{
	require_root();
	const int id = OK(shmget(IPC_PRIVATE, 1, 0604));
	pid_t child;
	CHILD (child) {
		OK(setgid(NOBODY));
		OK(syscall(SYS_setgroups, 0, NULL));
		OK(setuid(NOBODY));
		FAILS(shmat(id, NULL, 0), EACCES);
		FAILS(mprotect(OK(shmat(id, NULL, SHM_RDONLY)), PAGE, READ_WRITE), EACCES);
		FAILS(shmctl(id, IPC_RMID, NULL), EPERM);
	}
	expect_exit(child, 0);
	OK(shmctl(id, IPC_RMID, NULL));
}

TEST(a_new_namespace_starts_empty)
{
	const int id = OK(semget(IPC_PRIVATE, 1, 0600));
	pid_t child;
	CHILD (child) {
		if (unshare(CLONE_NEWUSER | CLONE_NEWIPC) < 0)
			_exit(1);
		FAILS(semctl(id, 0, GETVAL), EINVAL);
		OK(shmat(OK(shmget(IPC_PRIVATE, 1, 0600)), NULL, 0));
		OK(unshare(CLONE_NEWIPC));
	}
	int status;
	OK(waitpid(child, &status, 0));
	OK(semctl(id, 0, IPC_RMID));
	if (status == W_EXITCODE(1, 0)) {
		errno = ENOSYS;
		require_host_support(-1);
	}
	assert_int_equal(status, 0);
}

TEST(messages_are_picked_by_type)
{
	const int queue = OK(msgget(IPC_PRIVATE, 0600));
	for (long type = 5; type >= 1; type--)
		send_type(queue, type);
	assert_int_equal(receive_type(queue, 3, 0), 3);
	assert_int_equal(receive_type(queue, -4, 0), 1);
	assert_int_equal(receive_type(queue, 5, MSG_EXCEPT), 4);
	assert_int_equal(receive_type(queue, 0, 0), 5);

	struct message message;
	FAILS(msgrcv(queue, &message, 8, 9, IPC_NOWAIT), ENOMSG);
	FAILS(msgrcv(queue, &message, 4, 0, 0), E2BIG);
	assert_int_equal(msgrcv(queue, &message, 4, 0, MSG_NOERROR), 4);
	FAILS(msgsnd(queue, &(struct message){0}, 8, 0), EINVAL);
	OK(msgctl(queue, IPC_RMID, NULL));
}

TEST(a_full_queue_holds_its_sender_back)
{
	const int queue = OK(msgget(IPC_PRIVATE, 0600));
	struct msqid_ds status;
	OK(msgctl(queue, IPC_STAT, &status));
	status.msg_qbytes = 8;
	OK(msgctl(queue, IPC_SET, &status));
	send_type(queue, 1);
	FAILS(msgsnd(queue, &(struct message){.type = 1}, 1, IPC_NOWAIT), EAGAIN);
	pid_t child;
	CHILD (child)
		send_type(queue, 2);
	wait_until_asleep(child);
	assert_int_equal(receive_type(queue, 0, 0), 1);
	expect_exit(child, 0);

	OK(msgctl(queue, IPC_STAT, &status));
	assert_int_equal(status.msg_qnum, 1);
	assert_int_equal(status.msg_lspid, child);
	assert_int_equal(status.msg_lrpid, getpid());
	OK(msgctl(queue, IPC_RMID, NULL));
}

TEST(removal_ends_waits)
{
	const int queue = OK(msgget(IPC_PRIVATE, 0600));
	const int set = OK(semget(IPC_PRIVATE, 1, 0600));
	pid_t receiver, taker;
	CHILD (receiver)
		FAILS(msgrcv(queue, &(struct message){0}, 8, 0, 0), EIDRM);
	CHILD (taker)
		FAILS(OPERATE(set, {0, -1, SEM_UNDO}), EIDRM);
	wait_until_asleep(receiver);
	wait_until_asleep(taker);
	OK(msgctl(queue, IPC_RMID, NULL));
	OK(semctl(set, 0, IPC_RMID));
	expect_exit(receiver, 0);
	expect_exit(taker, 0);
}

TEST(a_handler_ends_a_wait_even_with_sa_restart)
{
	const int queue = OK(msgget(IPC_PRIVATE, 0600));
	OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore_signal, .sa_flags = SA_RESTART},
	             NULL));
	pid_t child;
	CHILD (child)
		FAILS(msgrcv(queue, &(struct message){0}, 8, 0, 0), EINTR);
	wait_until_asleep(child);
	OK(kill(child, SIGUSR1));
	expect_exit(child, 0);
	OK(msgctl(queue, IPC_RMID, NULL));
}

TEST(semaphore_operations_happen_all_or_not_at_all)
{
	const int set = OK(semget(IPC_PRIVATE, 2, 0600));
	unsigned short values[2] = {1, 0};
	OK(semctl(set, 0, SETALL, values));
	FAILS(OPERATE(set, {0, -1, 0}, {1, -1, IPC_NOWAIT}), EAGAIN);
	FAILS(OPERATE(set, {1, 1, 0}, {0, 32767, 0}), ERANGE);
	FAILS(OPERATE(set, {2, 1, 0}), EFBIG);
	FAILS(semtimedop(set, &(struct sembuf){1, -1, 0}, 1, &(struct timespec){.tv_nsec = 1000}), EAGAIN);
	OK(OPERATE(set, {1, 3, 0}, {1, -1, 0}));
	OK(semctl(set, 0, GETALL, values));
	assert_int_equal(values[0], 1);
	assert_int_equal(values[1], 2);
	assert_int_equal(semctl(set, 1, GETPID), getpid());
	FAILS(semctl(set, 0, SETVAL, 32768), ERANGE);
	OK(semctl(set, 0, IPC_RMID));
}

TEST(a_wait_for_zero_sees_a_zero_that_passes)
{
	const int set = OK(semget(IPC_PRIVATE, 1, 0600));
	OK(semctl(set, 0, SETVAL, 1));
	pid_t child;
	CHILD (child)
		OK(OPERATE(set, {0, 0, 0}));
	wait_until_asleep(child);
	assert_int_equal(semctl(set, 0, GETZCNT), 1);
	assert_int_equal(semctl(set, 0, GETNCNT), 0);
	OK(OPERATE(set, {0, -1, 0}));
	OK(OPERATE(set, {0, 1, 0}));
	expect_exit(child, 0);
	OK(semctl(set, 0, IPC_RMID));
}

TEST(a_killed_holder_gives_its_semaphore_back)
{
	const int set = OK(semget(IPC_PRIVATE, 1, 0600));
	OK(semctl(set, 0, SETVAL, 1));
	pid_t holder, taker;
	CHILD (holder) {
		OK(OPERATE(set, {0, -1, SEM_UNDO}));
		pause();
	}
	OK(OPERATE(set, {0, 0, 0}));
	CHILD (taker)
		OK(OPERATE(set, {0, -1, 0}));
	wait_until_asleep(taker);
	OK(kill(holder, SIGKILL));
	expect_killed(holder, SIGKILL);
	expect_exit(taker, 0);
	assert_int_equal(semctl(set, 0, GETVAL), 0);
	OK(semctl(set, 0, IPC_RMID));
}

/* Each call waits for a value that the one behind it in the queue leaves, so every search goes to the end. */
TEST(one_change_sets_off_a_long_chain_of_waiting_calls)
{
	enum {
		CALLS = 40,
		OPERATIONS = 500
	};
	const int set = OK(semget(IPC_PRIVATE, 2, 0600));
	pid_t children[CALLS];
	for (short turn = CALLS; turn > 0; turn--) {
		struct sembuf operations[OPERATIONS];
		for (int i = 0; i < OPERATIONS - 2; i++)
			operations[i] = (struct sembuf){1, 0, 0};
		operations[OPERATIONS - 2] = (struct sembuf){0, (short)-turn, 0};
		operations[OPERATIONS - 1] = (struct sembuf){0, (short)(turn + 1), 0};
		CHILD (children[turn - 1])
			OK(semop(set, operations, OPERATIONS));
		wait_until_asleep(children[turn - 1]);
	}
	OK(OPERATE(set, {0, 1, 0}));
	for (int i = 0; i < CALLS; i++)
		expect_exit(children[i], 0);
	assert_int_equal(semctl(set, 0, GETVAL), CALLS + 1);
	OK(semctl(set, 0, IPC_RMID));
}

static struct shmid_ds segment_status(int id)
{
	struct shmid_ds status;
	OK(shmctl(id, IPC_STAT, &status));
	return status;
}

TEST(a_removed_segment_lasts_while_it_is_attached)
{
	const int id = OK(shmget(IPC_PRIVATE, 100, 0600));
	char *memory = OK(shmat(id, NULL, 0));
	OK(shmctl(id, IPC_RMID, NULL));
	pid_t child;
	CHILD (child) {
		assert_int_equal(segment_status(id).shm_nattch, 2);
		*(char *)OK(shmat(id, NULL, 0)) = 'c';
	}
	expect_exit(child, 0);
	assert_int_equal(memory[0], 'c');
	const struct shmid_ds status = segment_status(id);
	assert_int_equal(status.shm_nattch, 1);
	assert_int_equal(status.shm_segsz, 100);
	assert_int_equal(status.shm_perm.mode, SHM_DEST | 0600);
	OK(shmdt(memory));
	FAILS(shmat(id, NULL, 0), EINVAL);
}

TEST(segments_attach_where_asked_and_detach_in_pieces)
{
	const int id = OK(shmget(IPC_PRIVATE, 3 * PAGE, 0600));
	char *place = pages_new(3);
	FAILS(shmdt(place), EINVAL);
	FAILS(shmat(id, place, 0), EINVAL);
	FAILS(shmat(id, place + 1, SHM_REMAP), EINVAL);
	assert_ptr_equal(shmat(id, place + 1, SHM_REMAP | SHM_RND), place);
	OK(shmctl(id, IPC_RMID, NULL));
	OK(munmap(place, PAGE));
	OK(mprotect(place + PAGE, PAGE, PROT_READ));
	OK(shmdt(place));
	assert_false(page_is_mapped(place + PAGE));
	assert_false(page_is_mapped(place + 2 * PAGE));
	FAILS(shmget(IPC_PRIVATE, 0, 0600), EINVAL);
}
