#include "gofer/net/secret/file_reader.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/filter.h"
#include "base/message.h"

/* A hung filesystem holds up every connection for this long at each use of the secret. */
#define REPLY_TIMEOUT_SECONDS 5
/* Room for a line end, and for one more byte that shows a file to be too long. */
#define FILE_MAX_BYTES (SECRET_VALUE_MAX_BYTES + 3)

/* A request is u32 serial | u32 index. A reply is u32 serial | i32 result | contents. */
#define HEADER_BYTES 8

extern const struct filter_program reader_filter[];

static long contents_read(const char *path, uint8_t contents[FILE_MAX_BYTES])
{
	OWNED(host_fd) file = {host_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY)};
	TRY(file.number);
	const long length = TRY(host_call(SYS_pread64, file.number, contents, FILE_MAX_BYTES, 0));
	return length < (long)FILE_MAX_BYTES ? length : -EFBIG;
}

static int request_serve(const struct secrets_offer *offer)
{
	uint8_t request[HEADER_BYTES];
	const size_t length = TRY(message_receive(FILE_READER_SOCKET_FD, request, sizeof request, NULL, 0));
	struct reader reader = reader_over((struct bytes){request, length});
	uint32_t serial;
	uint32_t index;
	TRY(reader_u32(&reader, &serial));
	TRY(reader_u32(&reader, &index));
	if (index >= offer->secret_count)
		return -EBADMSG;

	uint8_t reply[HEADER_BYTES + FILE_MAX_BYTES];
	const long result = contents_read(offer->secrets[index].path, reply + HEADER_BYTES);
	struct writer header = writer_over(reply, HEADER_BYTES);
	writer_u32(&header, serial);
	writer_u32(&header, result);
	return message_send(FILE_READER_SOCKET_FD,
	                    (struct bytes){reply, HEADER_BYTES + (result > 0 ? result : 0)}, -1, 0);
}

static int requests_serve(const struct secrets_offer *offer, int socket)
{
	TRY(host_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL));
	if (dup2(socket, FILE_READER_SOCKET_FD) < 0)
		return -errno;
	closefrom(FILE_READER_SOCKET_FD + 1);
	TRY(filter_install(reader_filter[0], 0));
	for (;;)
		TRY(request_serve(offer));
}

int file_reader_start(const struct secrets_offer *offer, struct file_reader *out)
{
	int ends[2];
	TRY(host_call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	OWNED(host_fd) ours = {ends[0]};
	OWNED(host_fd) theirs = {ends[1]};
	const struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_SECONDS};
	TRY(host_call(SYS_setsockopt, ours.number, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));

	const pid_t child = fork();
	if (child < 0)
		return -errno;
	if (child == 0)
		_exit(requests_serve(offer, theirs.number) != -EPIPE);

	*out = (struct file_reader){.socket = host_fd_take(&ours)};
	return 0;
}

int file_reader_read(struct file_reader *reader, uint32_t secret_index, struct text *value)
{
	uint8_t message[HEADER_BYTES + FILE_MAX_BYTES];
	struct writer request = writer_over(message, HEADER_BYTES);
	writer_u32(&request, ++reader->serial);
	writer_u32(&request, secret_index);
	TRY(message_send(reader->socket, (struct bytes){message, HEADER_BYTES}, -1, MSG_DONTWAIT));

	/* Replies to requests that timed out come first. */
	struct reader reply;
	uint32_t serial;
	do {
		const size_t length = TRY(message_receive(reader->socket, message, sizeof message, NULL, 0));
		reply = reader_over((struct bytes){message, length});
		TRY(reader_u32(&reply, &serial));
	} while (serial != reader->serial);

	int32_t result;
	TRY(reader_i32(&reply, &result));
	TRY(result);
	text_append(value, secret_value_of_file(reply.rest));
	return text_status(value);
}
