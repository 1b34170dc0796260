/*
 * Writing the audit log, whose format docs/audit.md gives. The launcher and each Gofer append to one file,
 * a whole line with each write(2), and need no other host call but the clock. Every string may come from
 * the workload, and stays text.
 *
 * Record an act before doing it, and do not do it if that fails. Where there is no log, all calls succeed.
 */
#pragma once

#include "base/bytes.h"

#define AUDIT_VERSION 1
#define AUDIT_RECORD_START "{\"version\":"
/* What each writer may add in one run. Then it records that, and all its later records fail. */
#define AUDIT_MAX_WRITER_BYTES (256 << 20)
#define AUDIT_MAX_RECORD_BYTES (256 << 10)

enum audit_source {
	AUDIT_LAUNCHER,
	AUDIT_FILE_GOFER,
	AUDIT_NETWORK_GOFER,
	AUDIT_KERNEL, /* the Sentry's word, which the file Gofer writes down */
};

/* One writer. Fill in the first three members, and zero the rest. All zeros is no log. */
struct audit_log {
	uint64_t run; /* random, and the same for all writers of a sandbox; 0 for no log */
	int fd;       /* opened with O_APPEND */
	enum audit_source source;
	uint64_t written_bytes;
	bool is_full;
	bool ends_mid_line;
};

static inline bool audit_is_on(const struct audit_log *log)
{
	return log->run != 0;
}

/* A name that the rules let the workload look up. */
MUST_CHECK int audit_lookup(struct audit_log *log, const char *name);

/* A connection or datagram flow about to start. `name` is NULL if the workload gave only an address. */
MUST_CHECK int audit_connect(struct audit_log *log, const char *protocol, const char *name,
                             const char *address, uint16_t port);

/* A host port about to be listened on. `protocol` is "tcp" or "udp", as above. */
MUST_CHECK int audit_listen(struct audit_log *log, const char *protocol, const char *address, uint16_t port);

/* A secret, by its name, about to be sent to a host. */
MUST_CHECK int audit_secret(struct audit_log *log, const char *name, const char *host);

/*
 * Something refused. `reason` is a few words for a person.
 *
 *   action           subject
 *   lookup           the name
 *   connect, listen  HOST:PORT or [IPV6]:PORT, as --allow would take it
 *   secret           NAME@HOST
 *   exec             the program's path in the sandbox
 *   read, write      the file's path on the host; from the kernel, in the sandbox
 */
void audit_denial(struct audit_log *log, const char *action, const char *subject, const char *reason);

/* A limit was hit. `limit` is the name of its flag, such as "memory". */
void audit_limit(struct audit_log *log, const char *limit, const char *detail);

/* Any other record: begin it, add its fields, and finish it. A process makes one record at a time. */
struct audit_record {
	struct audit_log *log;
	struct writer line;
};

struct audit_record audit_record_begin(struct audit_log *log, const char *event);
/* Leaves out the field for a NULL `value`. */
void audit_record_text(struct audit_record *record, const char *key, const char *value);
void audit_record_number(struct audit_record *record, const char *key, uint64_t value);
void audit_record_flag(struct audit_record *record, const char *key, bool value);
/* `strings` holds them one after another, each with its NUL. */
void audit_record_list(struct audit_record *record, const char *key, struct bytes strings);
MUST_CHECK int audit_record_finish(struct audit_record *record);
