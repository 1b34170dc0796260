/* One POSIX message queue, as its file operations and its filesystem share it. */
#pragma once

#include "sentry/ipc/mqueue.h"
#include "sentry/kernel/wait.h"

struct mqueue {
	struct inode inode;
	char name[LX_NAME_MAX + 1];
	RB_ENTRY(mqueue) name_link;
	TAILQ_ENTRY(mqueue) age_link;
	user_id charged_user;

	int64_t max_messages;
	int64_t max_message_bytes;
	RB_HEAD(mqueue_message_tree, mqueue_message) messages;
	int64_t message_count;
	uint64_t used_bytes;
	uint64_t last_serial;
	int64_t waiting_receivers;
	struct wait_queue waiters;

	struct pid *notified; /* the process that is registered, or NULL */
	const struct file *notified_through;
	uint64_t notified_program; /* its program_serial: a later program gets no signal */
	struct mqueue_notice notice;
};

extern const struct file_operations mqueue_file_operations;

static inline struct mqueue *mqueue_of(struct inode *inode)
{
	return CONTAINER_OF(inode, struct mqueue, inode);
}

void mqueue_discard_messages(struct mqueue *queue);
