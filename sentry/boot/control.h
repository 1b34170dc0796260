/*
 * What the launcher and the Sentry share: the descriptors that the Sentry starts with, and the messages on
 * their sockets. The launcher distrusts every message.
 *
 * Each process that is started from outside has an attachment: a control socket of its own, to the host
 * process that stands in for it. That one queues the process's descriptors on the socket before it hands the
 * other end over, so the Sentry never waits for it. When the socket closes, the process is killed.
 */
#pragma once

#include "base/bytes.h"
#include "base/host.h"

enum sentry_descriptor {
	SENTRY_FD_LOG = 2,
	SENTRY_FD_SUPERVISOR,  /* a socket that brings clients' sockets; the sandbox ends when it closes */
	SENTRY_FD_DESCRIPTION, /* a memfd that holds the description's wire form */
	SENTRY_FD_ATTACHMENT,  /* the control socket of the description's process */
	SENTRY_FD_NETWORK,     /* a socket to the network Gofer, if there is one */
	SENTRY_FD_COUNT,
};

/* The subjects of CONTROL_GIVE. */
enum attachment_descriptor {
	ATTACHMENT_FD_DESCRIPTION,  /* what description_store_guest made; not for the first */
	ATTACHMENT_FD_GOFER,        /* a socket, for a new container */
	ATTACHMENT_FD_RELAY,        /* a socket for the calls of sentry/fs/host/relay_protocol.h */
	ATTACHMENT_FD_FIRST_STREAM, /* and on, for the streams that have a descriptor */
};

enum control_kind {
	/*
	 * From a client to the supervisor, with CONTROL_VERSION as `subject`. The first two go on to the
	 * Sentry.
	 */
	CONTROL_ATTACH,   /* with a control socket */
	CONTROL_REQUEST,  /* with a socket on which a request of sentry/boot/request.h is queued */
	CONTROL_DESCRIBE, /* answered with a memfd that holds the sandbox's description, as for a guest */
	CONTROL_STOP,     /* answered when the sandbox has ended */
	CONTROL_NOTICES,  /* answered with a memfd that holds those of launcher/notices.h, if there are any */
	CONTROL_ANSWER,   /* to those, and to a request; it carries an `error`, or none */

	/* On a control socket, to the Sentry. */
	CONTROL_GIVE,              /* with a descriptor */
	CONTROL_SIGNAL_COMMAND,    /* `subject` is a signal for the command */
	CONTROL_SIGNAL_JOB,        /* for the command's process group */
	CONTROL_SIGNAL_FOREGROUND, /* for the terminal's foreground group; with no terminal, as the last */
	CONTROL_STREAM_READY,      /* `subject` is a stream that has input, or has hung up */

	/* And from it. */
	CONTROL_NURSERY_PROCESS, /* `subject` is one of platform_nursery_processes; before READY */
	CONTROL_READY,           /* the command awaits its start, or else has been executed */
	CONTROL_COMMAND_STOPPED, /* `subject` is the signal */
	CONTROL_COMMAND_CONTINUED,
	CONTROL_COMMAND_ENDED, /* `subject` is the exit status. For the first command, the Sentry exits with
	                          it instead */

	/* These take the place of the last, and carry an `error`. */
	CONTROL_MOUNT_FAILED,     /* `subject` is the mount's index */
	CONTROL_DEVICE_FAILED,    /* the device's */
	CONTROL_SYSCTL_FAILED,    /* the sysctl's */
	CONTROL_READ_ONLY_FAILED, /* the read-only path's */
	CONTROL_MASK_FAILED,      /* the masked path's */
	CONTROL_CONTAINER_FAILED, /* -ENOENT: none has that id; -EEXIST: one has; -EBUSY: it is paused */
	CONTROL_USER_FAILED,      /* an id is invalid, or the capabilities do not fit together */
	CONTROL_SECCOMP_FAILED,
	CONTROL_PROCESS_FAILED,  /* the process or its streams cannot be made, as past a limit */
	CONTROL_FOLDER_FAILED,   /* the working folder cannot be entered */
	CONTROL_COMMAND_MISSING, /* no such file was found */
	CONTROL_COMMAND_FAILED,  /* one was found, and cannot be executed */
	CONTROL_KIND_COUNT,
};

/* Changes with any wire form that a client uses, since a sandbox can outlast the programs that started it. */
#define CONTROL_VERSION 1

/* As a shell reports a death by a signal. */
#define EXIT_SIGNAL_BASE 128

struct control_message {
	enum control_kind kind;
	uint32_t subject;
	int32_t error; /* a negative errno, or 0 */
};

static inline bool control_is_failure(enum control_kind kind)
{
	return kind >= CONTROL_MOUNT_FAILED;
}

/* u32 kind | u32 subject | i32 error */
MUST_CHECK int control_message_decode(struct bytes wire, struct control_message *out);

/* None waits: each fails with -EAGAIN instead, and with -EPIPE once the peer has gone. */
MUST_CHECK int control_send(int socket, struct control_message message);
MUST_CHECK int control_receive(int socket, struct control_message *out);
/* The same with a descriptor, as base/message.h has it. */
MUST_CHECK int control_send_with(int socket, struct control_message message, int fd);
MUST_CHECK int control_receive_with(int socket, struct control_message *out, struct host_fd *fd);
