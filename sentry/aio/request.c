/* Carrying out AIO requests. */
#include "base/memory.h"
#include "sentry/aio/context.h"
#include "sentry/mm/copy.h"
#include "sentry/poll/eventfd.h"
#include "sentry/vfs/fd_table.h"

static void release_files(struct aio_request *request)
{
	wait_queue_remove(&request->waiter);
	timer_cancel(&request->check);
	if (request->file)
		file_unref(TAKE(request->file));
	if (request->eventfd)
		file_unref(TAKE(request->eventfd));
}

void aio_request_free(struct aio_request *request)
{
	release_files(request);
	request->context->free_slots++;
	memory_free(request);
}

/* Takes over a request that is in no list. */
static void complete(struct aio_request *request, int64_t result)
{
	request->event.result = result == -ERESTARTSYS ? -EINTR : result;
	TAILQ_INSERT_TAIL(&request->context->completed, request, link);
	wait_queue_wake(&request->context->waiters, WAIT_ANY_EVENT);
	if (request->eventfd)
		eventfd_signal(request->eventfd);
	release_files(request);
}

static void complete_poll(struct aio_request *request, uint32_t events)
{
	TAILQ_REMOVE(&request->context->polling, request, link);
	complete(request, events);
}

static void check_poll(struct timer *timer)
{
	struct aio_request *request = CONTAINER_OF(timer, struct aio_request, check);
	const uint32_t events = file_poll(request->file) & request->waiter.events;
	if (events)
		complete_poll(request, events);
}

/* Completing here could signal an eventfd that another request polls, and so nest without bound. */
static void poll_woken(struct waiter *waiter, UNUSED uint32_t events)
{
	timer_arm(&CONTAINER_OF(waiter, struct aio_request, waiter)->check, 0);
}

/* Takes over the request. */
static void start_poll(struct aio_request *request, uint32_t events)
{
	request->waiter = (struct waiter){.events = events | LX_POLLERR | LX_POLLHUP, .callback = poll_woken};
	request->check.expired = check_poll;
	TAILQ_INSERT_TAIL(&request->context->polling, request, link);
	if (request->file->wait_queue)
		wait_queue_add(request->file->wait_queue, &request->waiter);
	check_poll(&request->check);
}

/* Fails if the request is malformed. What the transfer itself comes to goes into `result`. */
static int transfer(struct task *task, struct file *file, const struct lx_iocb *iocb, int64_t *result)
{
	const bool writes = iocb->command == LX_IOCB_CMD_PWRITE || iocb->command == LX_IOCB_CMD_PWRITEV;
	if (!(writes ? file->writable : file->readable))
		return -EBADF;
	if (iocb->offset < 0 || (writes ? !file->operations->write : !file->operations->read))
		return -EINVAL;

	OWNED(io_vectors) vectors = {0};
	struct io io;
	if (iocb->command == LX_IOCB_CMD_PREADV || iocb->command == LX_IOCB_CMD_PWRITEV)
		TRY(io_over_vectors(task, iocb->buffer, iocb->count, &vectors, &io));
	else
		TRY(iocb->count > INT64_MAX ? -EINVAL : io_over_guest(task, iocb->buffer, iocb->count, &io));
	TRY(io_add_rw_flags(&io, iocb->rw_flags));

	int64_t position = iocb->offset;
	int64_t *offset = file_takes_offsets(file) ? &position : NULL;
	*result = writes ? file_write(file, &io, offset) : file_read(file, &io, offset);
	return 0;
}

static int synchronise(struct file *file, const struct lx_iocb *iocb, int64_t *result)
{
	if (iocb->buffer.value || iocb->count || iocb->offset || iocb->rw_flags)
		return -EINVAL;
	*result = file_sync(file, iocb->command == LX_IOCB_CMD_FSYNC ? SYNC_ALL : SYNC_DATA);
	return *result == -EINVAL ? -EINVAL : 0;
}

static int request_new(struct task *task, struct aio_context *context, const struct lx_iocb *iocb,
                       guest_addr iocb_addr, struct aio_request **out)
{
	if (context->free_slots == 0)
		return -EAGAIN;
	OWNED(aio_request) *request = memory_new(struct aio_request);
	if (!request)
		return -EAGAIN;
	context->free_slots--;
	request->context = context;
	request->event = (struct lx_io_event){.data = iocb->data, .iocb = iocb_addr};

	TRY(fd_get(task, iocb->fd, &request->file));
	if (iocb->flags & LX_IOCB_FLAG_RESFD) {
		TRY(fd_get(task, iocb->result_fd, &request->eventfd));
		if (!file_is_eventfd(request->eventfd))
			return -EINVAL;
	}
	TRY(copy_out_zeros(task, GUEST_OFFSET(iocb_addr, offsetof(struct lx_iocb, key)), sizeof iocb->key));
	*out = TAKE(request);
	return 0;
}

int aio_submit(struct task *task, struct aio_context *context, guest_addr iocb_addr)
{
	struct lx_iocb iocb;
	TRY(copy_in(task, &iocb, iocb_addr, sizeof iocb));
	if (iocb.reserved != 0)
		return -EINVAL;
	OWNED(aio_request) *request = NULL;
	TRY(request_new(task, context, &iocb, iocb_addr, &request));

	int64_t result;
	switch (iocb.command) {
	case LX_IOCB_CMD_PREAD:
	case LX_IOCB_CMD_PREADV:
	case LX_IOCB_CMD_PWRITE:
	case LX_IOCB_CMD_PWRITEV:
		TRY(transfer(task, request->file, &iocb, &result));
		break;
	case LX_IOCB_CMD_FSYNC:
	case LX_IOCB_CMD_FDSYNC:
		TRY(synchronise(request->file, &iocb, &result));
		break;
	case LX_IOCB_CMD_POLL:
		if (iocb.buffer.value > UINT16_MAX || iocb.count || iocb.offset || iocb.rw_flags)
			return -EINVAL;
		start_poll(TAKE(request), (uint32_t)iocb.buffer.value);
		return 0;
	default:
		return -EINVAL;
	}
	complete(TAKE(request), result);
	return 0;
}

int aio_cancel(struct aio_context *context, guest_addr iocb_addr)
{
	struct aio_request *request;
	TAILQ_FOREACH (request, &context->polling, link) {
		if (request->event.iocb.value == iocb_addr.value) {
			complete_poll(request, 0);
			return -EINPROGRESS;
		}
	}
	return -EINVAL;
}
