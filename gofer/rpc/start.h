/*
 * How the file Gofer is started:
 *
 *     sentry-gofer [OPTION...] [[--layer-of=PATH] ACCESS:PATH]...
 *
 * with an empty environment, in a session of its own, with stderr, and with one end of an AF_UNIX
 * SOCK_SEQPACKET pair as GOFER_SOCKET_FD. The Sentry gets the other end. The roots are numbered in order:
 * ACCESS is one letter of enum gofer_access, and PATH is the absolute path, free of symbolic links, of a
 * folder or of one regular file. After --layer-of, it is a stage's layer, which stands for that path in the
 * rules and the audit log. The arguments are trusted.
 *
 * The options are those of gofer/rpc/guard.h, and --audit=RUN, which has it write to GOFER_AUDIT_FD.
 *
 * The Gofer opens its roots, confines itself, closes stderr and serves until the socket closes, then exits
 * with 0. If it cannot start it says why in one line and exits with EXIT_OWN_FAILURE, and the Sentry's
 * gofer_connect fails with -EPIPE.
 */
#pragma once

#define GOFER_PROGRAM "sentry-gofer"
#define GOFER_SOCKET_FD 3
#define GOFER_AUDIT_FD 4
#define GOFER_MAX_ROOTS 512

#define GOFER_OPTION_PROTECT_GIT "--protect-git"
#define GOFER_OPTION_TRUE_OWNERS "--true-owners"
#define GOFER_OPTION_DISK "--disk="   /* bytes */
#define GOFER_OPTION_AUDIT "--audit=" /* in decimal */
#define GOFER_OPTION_RULE "--rule="   /* KIND:PATH, with a letter of enum guard_rule_kind */
#define GOFER_OPTION_LAYER "--layer-of="

enum gofer_access {
	GOFER_WRITABLE = 'w',
	GOFER_READ_ONLY = 'r',
	/* Read-only, also where a writable root contains it: for a share that covers its own place in one. */
	GOFER_PROTECTED = 'g',
	/* Read-only, and only what any user of the host may read. */
	GOFER_PUBLIC = 'p',
};
