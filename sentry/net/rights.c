#include "sentry/net/rights.h"

#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/net/socket.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"

/* A search takes time in proportion to what is in flight, so the closes of this long share one. */
#define COLLECTION_DELAY_NS NS_PER_MS
/* Several times what one file adds to a search, so that searches never crowd out the workload. */
#define COLLECTION_DELAY_NS_PER_FILE (4 * NS_PER_US)

static size_t rights_size(uint32_t count)
{
	return sizeof(struct rights) + count * sizeof(struct file *);
}

static int check_flight_limit(const struct task *task)
{
	if (kernel.net.files_in_flight <= task_limit(task, LX_RLIMIT_NOFILE))
		return 0;
	rights_collect_later();
	const bool exempt =
	        cred_capable(task->cred, LX_CAP_SYS_RESOURCE) || cred_capable(task->cred, LX_CAP_SYS_ADMIN);
	return exempt ? 0 : -ETOOMANYREFS;
}

int rights_add(struct task *task, struct rights **rights, struct bytes descriptors)
{
	const uint32_t had = *rights ? (*rights)->count : 0;
	const size_t added = descriptors.length / sizeof(int32_t);
	if (added == 0)
		return 0;
	if (added > LX_SCM_MAX_FD - had)
		return -EINVAL;
	TRY(check_flight_limit(task));
	struct rights *grown = memory_resize(*rights, rights_size(had + added));
	if (!grown)
		return -ENOMEM;
	*rights = grown;
	grown->in_flight = false;
	grown->count = had;

	struct reader reader = reader_over(descriptors);
	for (size_t i = 0; i < added; i++) {
		int32_t fd;
		TRY(reader_i32(&reader, &fd));
		TRY(fd_get_any(task, fd, &grown->files[grown->count]));
		grown->count++;
	}
	return 0;
}

int rights_copy(const struct rights *rights, struct rights **out)
{
	struct rights *copy = memory_alloc(rights_size(rights->count));
	if (!copy)
		return -ENOMEM;
	for (; copy->count < rights->count; copy->count++)
		copy->files[copy->count] = file_ref(rights->files[copy->count]);
	*out = copy;
	return 0;
}

void rights_free(struct rights *rights)
{
	if (rights->in_flight)
		rights_land(rights);
	for (uint32_t i = 0; i < rights->count; i++)
		file_unref(rights->files[i]);
	memory_free(rights);
}

/* The only kind of file that can hold others. */
static struct socket *carrier_of(const struct file *file)
{
	struct socket *socket = socket_of_file(file);
	return socket && socket->family == LX_AF_UNIX ? socket : NULL;
}

void rights_launch(struct rights *rights)
{
	rights->in_flight = true;
	kernel.net.files_in_flight += rights->count;
	for (uint32_t i = 0; i < rights->count; i++) {
		struct socket *socket = carrier_of(rights->files[i]);
		if (socket && socket->flight.references++ == 0)
			LIST_INSERT_HEAD(&kernel.net.flying_sockets, socket, flight.link);
	}
}

void rights_land(struct rights *rights)
{
	rights->in_flight = false;
	kernel.net.files_in_flight -= rights->count;
	for (uint32_t i = 0; i < rights->count; i++) {
		struct socket *socket = carrier_of(rights->files[i]);
		if (socket && --socket->flight.references == 0)
			LIST_REMOVE(socket, flight.link);
	}
}

typedef void (*flight_visitor)(struct socket *carried, struct socket **stack);

static void visit_queue(const struct packet_queue *queue, flight_visitor visit, struct socket **stack)
{
	const struct packet *packet;
	TAILQ_FOREACH (packet, &queue->packets, link) {
		for (uint32_t i = 0; packet->rights && i < packet->rights->count; i++) {
			struct socket *carried = carrier_of(packet->rights->files[i]);
			if (carried)
				visit(carried, stack);
		}
	}
}

/* A listener answers for the connections that it has not handed out. */
static void visit_carried(const struct socket *socket, flight_visitor visit, struct socket **stack)
{
	visit_queue(&socket->received, visit, stack);
	const struct socket *pending;
	TAILQ_FOREACH (pending, &socket->pending, pending_link)
		visit_queue(&pending->received, visit, stack);
}

static void discount(struct socket *carried, UNUSED struct socket **stack)
{
	carried->flight.outside_references--;
}

static void push(struct socket *socket, struct socket **stack)
{
	socket->flight.next = *stack;
	*stack = socket;
}

static void mark_reachable(struct socket *carried, struct socket **stack)
{
	if (!carried->flight.is_reachable)
		push(carried, stack);
	carried->flight.is_reachable = true;
}

/*
 * A flying socket is reachable if anything but a flying socket's queue refers to it, or a reachable one does.
 */
static void find_reachable(void)
{
	struct socket *socket;
	LIST_FOREACH (socket, &kernel.net.flying_sockets, flight.link) {
		socket->flight.outside_references = socket->file->references;
		socket->flight.is_reachable = false;
	}
	LIST_FOREACH (socket, &kernel.net.flying_sockets, flight.link)
		visit_carried(socket, discount, NULL);

	struct socket *stack = NULL;
	LIST_FOREACH (socket, &kernel.net.flying_sockets, flight.link)
		if (socket->flight.outside_references > 0)
			mark_reachable(socket, &stack);
	while ((socket = stack)) {
		stack = socket->flight.next;
		visit_carried(socket, mark_reachable, &stack);
	}
}

static void drop_rights(struct packet_queue *queue)
{
	struct packet *packet;
	TAILQ_FOREACH (packet, &queue->packets, link)
		if (packet->rights)
			rights_free(TAKE(packet->rights));
}

static void collect(UNUSED struct timer *timer)
{
	find_reachable();
	struct socket *garbage = NULL;
	struct socket *socket;
	LIST_FOREACH (socket, &kernel.net.flying_sockets, flight.link) {
		if (!socket->flight.is_reachable) {
			file_ref(socket->file);
			push(socket, &garbage);
		}
	}
	while ((socket = garbage)) {
		garbage = socket->flight.next;
		drop_rights(&socket->received);
		struct socket *pending;
		TAILQ_FOREACH (pending, &socket->pending, pending_link)
			drop_rights(&pending->received);
		file_unref(socket->file);
	}
}

void rights_collect_later(void)
{
	if (LIST_EMPTY(&kernel.net.flying_sockets) || kernel.net.collection.armed)
		return;
	kernel.net.collection.expired = collect;
	const int64_t extra_ns = (int64_t)kernel.net.files_in_flight * COLLECTION_DELAY_NS_PER_FILE;
	timer_arm(&kernel.net.collection, deadline_after(COLLECTION_DELAY_NS + extra_ns));
}
