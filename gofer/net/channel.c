#include "gofer/net/channel.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include "gofer/net/host_socket.h"
#include "gofer/rpc/network_settings.h"

/* For the resolver, and what one request opens in passing. */
#define SPARE_DESCRIPTORS (NETWORK_FD_COUNT + 64)
/* Its own end, and a host socket. */
#define DESCRIPTORS_PER_CHANNEL 2
#define WINDOWS_TOTAL_BYTES (16 * MIB)

uint8_t channel_scratch[FRAME_PAYLOAD_MAX_BYTES];

static RB_HEAD(channel_tree, channel) channels;
static size_t open_count;
static size_t most_channels;
static uint64_t last_id;

static int channel_compare(const struct channel *a, const struct channel *b)
{
	return COMPARE(a->id, b->id);
}

DEFINE_TREE(channel_tree, channel, link, channel_compare)

void handover_cleanup(struct handover *handover)
{
	host_close(host_fd_take(&handover->end));
}

int channels_init(void)
{
	struct rlimit limit;
	TRY(host_call(SYS_getrlimit, RLIMIT_NOFILE, &limit));
	limit.rlim_cur = limit.rlim_max;
	TRY(host_call(SYS_setrlimit, RLIMIT_NOFILE, &limit));
	if (limit.rlim_cur < SPARE_DESCRIPTORS + DESCRIPTORS_PER_CHANNEL)
		return -EMFILE;
	most_channels =
	        MIN((limit.rlim_cur - SPARE_DESCRIPTORS) / DESCRIPTORS_PER_CHANNEL, NETWORK_MAX_CHANNELS);
	return 0;
}

size_t channel_count(void)
{
	return open_count;
}

struct channel *channel_find(uint64_t id)
{
	struct channel key = {.id = id};
	return RB_FIND(channel_tree, &channels, &key);
}

static void channel_act(struct actor *actor)
{
	struct channel *channel = CONTAINER_OF(actor, struct channel, actor);
	channel->operations->act(channel);
}

/* Returns the window that the host has granted. */
static int window_apply(const int ends[2], size_t least_bytes)
{
	const size_t share = MIN(WINDOWS_TOTAL_BYTES / (open_count + 1), WINDOW_MAX_BYTES);
	const int wanted = least_bytes ? (int)MAX(share, least_bytes) : 0;
	TRY(host_option_set(ends[0], SOL_SOCKET, SO_SNDBUF, wanted));
	TRY(host_option_set(ends[1], SOL_SOCKET, SO_SNDBUF, wanted));
	const int doubled = TRY(host_socket_query(ends[0], SO_SNDBUF));
	return MIN(wanted, doubled / 2);
}

int channel_open(struct channel *channel, const struct channel_operations *operations, struct handover *out)
{
	if (open_count == most_channels)
		return -ENFILE;
	int ends[2] = {-1, -1};
	TRY(host_call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends));
	OWNED(host_fd) ours = {ends[0]};
	OWNED(host_fd) theirs = {ends[1]};
	channel->window_bytes = TRY(window_apply(ends, operations->least_window_bytes));
	TRY(watch_open(&channel->inside, host_fd_take(&ours), &channel->actor));

	channel->operations = operations;
	channel->id = ++last_id;
	channel->actor.act = channel_act;
	channel->inside.writable = true;
	RB_INSERT(channel_tree, &channels, channel);
	open_count++;
	*out = (struct handover){{host_fd_take(&theirs)}, channel->id, channel->window_bytes};
	return 0;
}

void channel_close(struct channel *channel)
{
	actor_cancel(&channel->actor);
	if (!channel->operations)
		return;
	watch_close(&channel->inside);
	RB_REMOVE(channel_tree, &channels, channel);
	open_count--;
}

int channel_send(struct channel *channel, const struct frame *frame, int fd)
{
	const int error = channel->inside.writable ? frame_send(channel->inside.fd, frame, fd) : -EAGAIN;
	channel->inside.writable = error != -EAGAIN;
	return error;
}

int channel_receive(struct channel *channel, struct frame *out)
{
	const int error = channel->inside.readable
	                          ? frame_receive(channel->inside.fd, channel_scratch, out, NULL)
	                          : -EAGAIN;
	channel->inside.readable = error != -EAGAIN;
	return error;
}
