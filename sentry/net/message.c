#include "sentry/net/message.h"

#include "base/math.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/pidfd.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/net/inet.h"
#include "sentry/vfs/fd_table.h"

#define HEADER_BYTES sizeof(struct lx_cmsghdr)

struct message message_over(struct io *io, uint32_t flags)
{
	struct task *task = io->task;
	return (struct message){
	        .io = io,
	        .flags = flags,
	        .sender = {pid_ref(task->process->pid), task->cred->user.real, task->cred->group.real},
	        .ip = {.hop_limit = -1, .traffic_class = -1},
	        .room = {.events = WAIT_ANY_EVENT, .task = task},
	};
}

void message_cleanup(struct message *message)
{
	wait_queue_remove(&message->room);
	sender_cleanup(&message->sender);
	rights_cleanup(&message->rights);
}

void message_add_note(struct message *message, int32_t level, int32_t type, const void *data, uint32_t length)
{
	CHECK(message->note_count < MESSAGE_MAX_NOTES && length <= NOTE_MAX_BYTES);
	struct note *note = &message->notes[message->note_count++];
	*note = (struct note){.level = level, .type = type, .length = length};
	memcpy(note->bytes, data, length);
}

int message_take_envelope(struct message *message, struct packet *packet)
{
	message->address = packet->source;
	message->has_sender = true;
	sender_assign(&message->sender, &packet->sender);
	if (!packet->rights)
		return 0;
	if (message->flags & LX_MSG_PEEK)
		return rights_copy(packet->rights, &message->rights);
	rights_land(packet->rights);
	message->rights = TAKE(packet->rights);
	return 0;
}

static bool may_claim(const struct cred *cred, const struct id_set *own, uint32_t id,
                      enum lx_capability capability)
{
	return id == own->real || id == own->effective || id == own->saved ||
	       cred_capable_in(cred, cred->user_namespace, capability);
}

static int parse_credentials(struct message *message, struct bytes data)
{
	const struct task *task = message->io->task;
	const struct cred *cred = task->cred;
	struct lx_ucred claim;
	if (data.length != sizeof claim)
		return -EINVAL;
	memcpy(&claim, data.data, sizeof claim);
	struct sender sender;
	TRY(cred_map_user(cred, claim.user, &sender.user));
	TRY(cred_map_group(cred, claim.group, &sender.group));

	struct pid_namespace *pids = task_pid_namespace(task);
	sender.pid = pid_find(pids, claim.pid);
	if ((sender.pid != task->process->pid &&
	     !cred_capable_in(cred, pids->namespace.owner, LX_CAP_SYS_ADMIN)) ||
	    !may_claim(cred, &cred->user, sender.user, LX_CAP_SETUID) ||
	    !may_claim(cred, &cred->group, sender.group, LX_CAP_SETGID))
		return -EPERM;
	if (!sender.pid)
		return -ESRCH;
	sender_assign(&message->sender, &sender);
	return 0;
}

static int parse_one(struct message *message, const struct socket *socket, const struct lx_cmsghdr *header,
                     struct bytes data)
{
	const bool is_inet = socket->family == LX_AF_INET || socket->family == LX_AF_INET6;
	if (header->level != LX_SOL_SOCKET)
		return is_inet ? inet_parse_control(socket, header, data, &message->ip) : 0;
	if (header->type == LX_SCM_CREDENTIALS)
		return is_inet ? 0 : parse_credentials(message, data);
	if (header->type != LX_SCM_RIGHTS || socket->family == LX_AF_NETLINK)
		return -EINVAL;
	return is_inet ? 0 : rights_add(message->io->task, &message->rights, data);
}

int message_parse_control(struct message *message, const struct socket *socket, struct bytes control)
{
	for (size_t at = 0; at + HEADER_BYTES <= control.length;) {
		struct lx_cmsghdr header;
		memcpy(&header, control.data + at, sizeof header);
		if (header.length < HEADER_BYTES || header.length > control.length - at)
			return -EINVAL;
		const struct bytes data = {control.data + at + HEADER_BYTES, header.length - HEADER_BYTES};
		TRY(parse_one(message, socket, &header, data));
		at += align_up(header.length, LX_CMSG_ALIGNMENT);
	}
	return 0;
}

/* Truncates to what is left of `buffer`, and advances it. */
static int put_control(struct message *message, struct lx_iovec *buffer, int32_t level, int32_t type,
                       const void *data, size_t length)
{
	const struct lx_cmsghdr header = {MIN(HEADER_BYTES + length, buffer->length), level, type};
	if (header.length < HEADER_BYTES + length)
		message->result_flags |= LX_MSG_CTRUNC;
	if (header.length < HEADER_BYTES)
		return 0;
	struct task *task = message->io->task;
	TRY(copy_out(task, buffer->base, &header, HEADER_BYTES));
	TRY(copy_out(task, GUEST_OFFSET(buffer->base, HEADER_BYTES), data, header.length - HEADER_BYTES));
	const uint64_t used = MIN(align_up(HEADER_BYTES + length, LX_CMSG_ALIGNMENT), buffer->length);
	*buffer = (struct lx_iovec){GUEST_OFFSET(buffer->base, used), buffer->length - used};
	return 0;
}

/* Installs as many files as there is room and descriptors for. */
static void put_files(struct message *message, struct lx_iovec *buffer, int32_t type,
                      struct file *const *files, uint32_t count)
{
	struct task *task = message->io->task;
	const uint64_t room =
	        buffer->length > HEADER_BYTES ? (buffer->length - HEADER_BYTES) / sizeof(int32_t) : 0;
	const bool close_on_exec = type == LX_SCM_PIDFD || (message->flags & LX_MSG_CMSG_CLOEXEC);
	struct fd_slot slots[LX_SCM_MAX_FD] = {0};
	int32_t fds[LX_SCM_MAX_FD];
	uint32_t reserved = 0;
	for (; reserved < MIN(count, room) && fd_reserve(task, &slots[reserved]) >= 0; reserved++)
		fds[reserved] = slots[reserved].fd;

	const bool written = reserved > 0 && put_control(message, buffer, LX_SOL_SOCKET, type, fds,
	                                                 reserved * sizeof *fds) == 0;
	if (!written || reserved < count)
		message->result_flags |= LX_MSG_CTRUNC;
	for (uint32_t i = 0; i < reserved; i++) {
		if (written)
			fd_install(&slots[i], file_ref(files[i]), close_on_exec);
		fd_slot_cleanup(&slots[i]);
	}
}

uint64_t message_write_control(struct message *message, const struct socket *socket, struct lx_iovec buffer)
{
	struct task *task = message->io->task;
	const struct sender *sender = &message->sender;
	if (!buffer.base.value)
		buffer.length = 0;
	const uint64_t capacity = buffer.length;

	if (message->has_sender && socket->options.pass_credentials && !inet_of(socket)) {
		const struct lx_ucred shown = {pid_number(task, sender->pid),
		                               cred_show_user(task->cred, sender->user),
		                               cred_show_group(task->cred, sender->group)};
		message_add_note(message, LX_SOL_SOCKET, LX_SCM_CREDENTIALS, &shown, sizeof shown);
	}
	for (const struct note *note = message->notes; note < message->notes + message->note_count; note++)
		IGNORE(put_control(message, &buffer, note->level, note->type, note->bytes, note->length));
	if (message->rights)
		put_files(message, &buffer, LX_SCM_RIGHTS, message->rights->files, message->rights->count);

	OWNED(file) *pidfd = NULL;
	if (message->has_sender && socket->options.pass_pidfd && sender->pid &&
	    pidfd_new(task, sender->pid, 0, &pidfd) == 0)
		put_files(message, &buffer, LX_SCM_PIDFD, &pidfd, 1);
	return capacity - buffer.length;
}
