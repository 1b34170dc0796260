/*
 * Attachments: the Sentry's end of a control socket, and the one process that is started for it. See
 * control.h. Stand-ins are the sandbox's owner's, but may stop or die at any moment.
 */
#pragma once

#include "base/events.h"
#include "sentry/boot/control.h"
#include "sentry/boot/description.h"
#include "sentry/fs/host/streams.h"
#include "sentry/kernel/container.h"

struct attachment {
	LIST_ENTRY(attachment) link;
	struct fiber *fiber;
	struct host_watch control;
	bool is_first; /* the sandbox ends with its process */
	const struct description *description;
	struct description guest; /* the description of any but the first */
	uint8_t *guest_wire;
	struct host_streams streams;

	struct host_fd gofer_socket; /* until it is connected */
	struct gofer_client *gofer;  /* only if the container is made for it */
	uint32_t next_gofer_root;
	struct container *container; /* counted */
	bool owns_container;
	struct process *process; /* counted */

	bool has_ended;
	int status; /* a wait status */
	struct control_message failure;
};

/* Takes over a control socket, and serves it on a fiber. `first` is the sandbox's description, or NULL. */
void attachment_accept(int socket, const struct description *first);

/* Notes why the process cannot start, for its stand-in, if `error` is negative. Returns `error`. */
MUST_CHECK int attachment_step(struct attachment *attachment, enum control_kind failure, uint32_t subject,
                               int error);

/* Sends CONTROL_READY. */
void attachment_announce_ready(struct attachment *attachment);

/* For init: a process that it has spawned has this wait status. */
void attachment_command_changed(struct process *command, int status);
