#include "sentry/net/packet.h"

#include "base/memory.h"
#include "sentry/kernel/pid.h"

void sender_cleanup(struct sender *sender)
{
	if (sender->pid)
		pid_unref(TAKE(sender->pid));
}

void sender_assign(struct sender *to, const struct sender *from)
{
	if (from->pid)
		pid_ref(from->pid);
	sender_cleanup(to);
	*to = *from;
}

bool sender_equal(const struct sender *a, const struct sender *b)
{
	return a->pid == b->pid && a->user == b->user && a->group == b->group;
}

struct packet *packet_new(uint32_t capacity)
{
	struct packet *packet = memory_alloc_uninitialised(sizeof *packet + capacity);
	if (packet) {
		memset(packet, 0, sizeof *packet);
		packet->capacity = capacity;
	}
	return packet;
}

void packet_free(struct packet *packet)
{
	sender_cleanup(&packet->sender);
	rights_cleanup(&packet->rights);
	memory_free(packet);
}

struct packet *packet_of_bytes(struct bytes bytes)
{
	struct packet *packet = packet_new(bytes.length);
	if (packet) {
		memcpy(packet->bytes, bytes.data, bytes.length);
		packet->end = bytes.length;
	}
	return packet;
}

int packet_from_io(struct io *io, struct packet **out)
{
	OWNED(packet) *packet = packet_new(io->remaining);
	if (!packet)
		return -ENOBUFS;
	packet->end = packet->capacity;
	TRY(io_get_all(io, packet->bytes, packet->end));
	*out = TAKE(packet);
	return 0;
}

void packet_queue_init(struct packet_queue *queue)
{
	*queue = (struct packet_queue){0};
	TAILQ_INIT(&queue->packets);
}

void packet_queue_append(struct packet_queue *queue, struct packet *packet)
{
	TAILQ_INSERT_TAIL(&queue->packets, packet, link);
	queue->count++;
	queue->unread_bytes += packet_length(packet);
	queue->charged_bytes += sizeof *packet + packet->capacity;
	if (packet->rights)
		rights_launch(packet->rights);
}

void packet_queue_drop(struct packet_queue *queue, struct packet *packet)
{
	TAILQ_REMOVE(&queue->packets, packet, link);
	queue->count--;
	queue->unread_bytes -= packet_length(packet);
	queue->charged_bytes -= sizeof *packet + packet->capacity;
	packet_free(packet);
}

void packet_queue_clear(struct packet_queue *queue)
{
	while (queue->count > 0)
		packet_queue_drop(queue, packet_queue_first(queue));
}
