#include "gofer/rpc/baton.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/containers.h"
#include "base/message.h"
#include "base/notify.h"
#include "base/shared_memory.h"
#include "gofer/rpc/request.h"

/* The arguments of the Gofer's getppid. */
enum {
	REPLY_COUNT,
	REPLY_LENGTH,
	REPLY_HAS_DESCRIPTOR,
};

static int memory_map(int memfd, uint8_t **out)
{
	*out = (uint8_t *)TRY(host_call(SYS_mmap, NULL, GOFER_MAX_MESSAGE_BYTES, PROT_READ | PROT_WRITE,
	                                MAP_SHARED, memfd, 0));
	return 0;
}

static long message_copy_out(void *buffer, const uint8_t *memory, uint64_t length)
{
	if (length > GOFER_MAX_MESSAGE_BYTES)
		return -EMSGSIZE;
	copy_once(buffer, memory, length);
	return length;
}

/* Before Linux 6.11, a Sentry that waited on the listener would sleep through the Gofer's death. */
static bool host_reports_death(void)
{
	struct utsname host;
	return uname(&host) == 0 && strverscmp(host.release, "6.11") >= 0;
}

int baton_server_prepare(struct baton_server *baton)
{
	if (!host_reports_death())
		return -ENOTSUP;
	OWNED(host_fd) memfd = {TRY(host_memfd_new("baton", GOFER_MAX_MESSAGE_BYTES))};
	TRY(host_call(SYS_fcntl, memfd.number, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL));
	TRY(memory_map(memfd.number, &baton->memory));
	return host_fd_take(&memfd);
}

int baton_reply(struct baton_server *baton, int socket, struct bytes reply, int fd)
{
	if (fd >= 0)
		TRY(message_send(socket, bytes_of_string("-"), fd, 0));
	memcpy(baton->memory, reply.data, reply.length);
	baton->reply_count++;
	baton->reply_length = reply.length;
	baton->has_descriptor = fd >= 0;
	return 0;
}

int baton_server_start(struct baton_server *baton, int socket, int memfd)
{
	TRY(host_call(SYS_getppid, baton->reply_count));
	return baton_reply(baton, socket, bytes_of_string(""), memfd);
}

long baton_request_receive(struct baton_server *baton, void *buffer)
{
	const long length =
	        TRY(host_call(SYS_getppid, baton->reply_count, baton->reply_length, baton->has_descriptor));
	return message_copy_out(buffer, baton->memory, length);
}

static int notification_receive(struct baton_client *baton, int socket, struct seccomp_notif *out)
{
	for (;;) {
		*out = (struct seccomp_notif){0};
		const long result = host_call(SYS_ioctl, baton->listener, SECCOMP_IOCTL_NOTIF_RECV, out);
		if (result != -EINTR && result != -ENOENT)
			return result;
		/* The Gofer's call was interrupted, and will come again, or else the Gofer has died. */
		struct pollfd ends[] = {{.fd = baton->listener}, {.fd = socket}};
		if (host_call(SYS_ppoll, ends, ARRAY_SIZE(ends), &(struct timespec){0}, NULL) > 0)
			return -EPIPE;
	}
}

/* Returns the length of the reply that now lies in the memory. */
static long turn_pass(struct baton_client *baton, int socket, size_t request_length, struct host_fd *fd)
{
	/* A Gofer that was stopped or frozen repeats its call, and may have missed the answer. */
	struct seccomp_notif reply;
	do {
		const struct seccomp_notif_resp answer = {.id = baton->notification, .val = request_length};
		host_call(SYS_ioctl, baton->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
		TRY(notification_receive(baton, socket, &reply));
		baton->notification = reply.id;
	} while (reply.data.args[REPLY_COUNT] == baton->reply_count);

	baton->reply_count = reply.data.args[REPLY_COUNT];
	uint8_t filler;
	if (reply.data.args[REPLY_HAS_DESCRIPTOR])
		TRY(message_receive(socket, &filler, sizeof filler, fd, MSG_DONTWAIT));
	return (uint32_t)reply.data.args[REPLY_LENGTH];
}

int baton_client_start(struct baton_client *baton, int socket, int listener)
{
	OWNED(host_fd) owned_listener = {listener};
	struct baton_client started = {.listener = listener};
	TRY(host_call(SYS_ioctl, listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP));
	OWNED(host_fd) memfd = {-1};
	TRY(turn_pass(&started, socket, 0, &memfd));
	if (memfd.number == -EMFILE)
		return -EMFILE;

	/* Memory that could shrink would be the Sentry's SIGBUS. */
	struct stat status;
	const long seals = host_call(SYS_fcntl, memfd.number, F_GET_SEALS);
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || host_call(SYS_fstat, memfd.number, &status) < 0 ||
	    status.st_size != GOFER_MAX_MESSAGE_BYTES)
		return -EBADMSG;
	TRY(memory_map(memfd.number, &started.memory));

	host_fd_take(&owned_listener);
	*baton = started;
	return 0;
}

long baton_call(struct baton_client *baton, int socket, uint8_t *buffer, size_t request_length,
                struct host_fd *fd)
{
	memcpy(baton->memory, buffer, request_length);
	const long length = TRY(turn_pass(baton, socket, request_length, fd));
	return message_copy_out(buffer, baton->memory, length);
}

void baton_client_stop(struct baton_client *baton)
{
	if (!baton->memory)
		return;
	host_call(SYS_munmap, TAKE(baton->memory), GOFER_MAX_MESSAGE_BYTES);
	host_close(baton->listener);
}
