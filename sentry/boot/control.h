/*
 * What the launcher and the Sentry share: the descriptors that the Sentry starts with, and the messages on
 * their control socket. The launcher distrusts every message.
 */
#pragma once

#include "base/bytes.h"

enum sentry_descriptor {
	SENTRY_FD_LOG = 2,
	SENTRY_FD_CONTROL,      /* a socket for the messages below; the sandbox ends when it closes */
	SENTRY_FD_DESCRIPTION,  /* a memfd that holds the description's wire form */
	SENTRY_FD_GOFER,        /* a socket */
	SENTRY_FD_RELAY,        /* a socket for the calls of sentry/fs/host/relay_protocol.h */
	SENTRY_FD_FIRST_STREAM, /* and the next two: stdin, stdout and stderr, where they have a descriptor */
	SENTRY_FD_COUNT = SENTRY_FD_FIRST_STREAM + 3,
};

enum control_kind {
	/* To the Sentry. */
	CONTROL_SIGNAL_COMMAND,    /* `subject` is a signal for the command */
	CONTROL_SIGNAL_JOB,        /* for the command's process group */
	CONTROL_SIGNAL_FOREGROUND, /* for the terminal's foreground group; with no terminal, as the last */
	CONTROL_STREAM_READY,      /* `subject` is a stream that has input, or has hung up */
	/* To the launcher. All but the first two carry an `error`, and the Sentry exits after them. */
	CONTROL_COMMAND_STOPPED, /* `subject` is the signal */
	CONTROL_COMMAND_CONTINUED,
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

struct control_message {
	enum control_kind kind;
	uint32_t subject;
	int32_t error; /* a negative errno, or 0 */
};

/* u32 kind | u32 subject | i32 error */
MUST_CHECK int control_message_decode(struct bytes wire, struct control_message *out);

/* Neither waits: each fails with -EAGAIN instead, and with -EPIPE once the peer has gone. */
MUST_CHECK int control_send(int socket, struct control_message message);
MUST_CHECK int control_receive(int socket, struct control_message *out);
