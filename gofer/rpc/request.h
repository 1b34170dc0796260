/*
 * What the Sentry may ask of the file Gofer. The Gofer distrusts every request.
 *
 * A handle is a small number that stands for one host file. Handle N is root N for good. The Sentry picks the
 * numbers of all others, below the greeting's handle_count; to reuse one lets go of its old file. A name is
 * one component: never "", "." or "..", nor with a '/'.
 *
 * A request is one message: u8 kind | u8 count | u32 handles to let go of first | the fields that the kind
 * lists, in the order of struct gofer_request. Each gets one reply: i32 zero or negative errno | on success,
 * what follows the arrow. reply.h has those formats.
 */
#pragma once

#include "base/bytes.h"

#define GOFER_PROTOCOL_VERSION 3

#define GOFER_MAX_NAME_BYTES 255
#define GOFER_MAX_TEXT_BYTES 4095
#define GOFER_MAX_XATTR_BYTES 65536
#define GOFER_MAX_MESSAGE_BYTES (GOFER_MAX_XATTR_BYTES + 1024)
#define GOFER_MAX_WRITE_BYTES GOFER_MAX_XATTR_BYTES
#define GOFER_MAX_REPORT_BYTES 32768
#define GOFER_MAX_HANDLES 16384
#define GOFER_MAX_RELEASES 64
#define GOFER_MAX_STEPS 16

enum gofer_kind {
	/* Nothing but the handles to let go of. */
	GOFER_RELEASE = 1,
	/*
	 * handle, flags, steps -> walk. Stops at the first name that fails or is no directory. With
	 * GOFER_OPEN_READ, a regular file that the last step reaches is also opened, and its descriptor
	 * attached. With GOFER_WALK_ASK_HIDDEN nothing is looked up: -> bool whether the first name is
	 * hidden.
	 */
	GOFER_WALK,
	/* handle -> attributes */
	GOFER_STAT,
	/*
	 * handle, flags (GOFER_OPEN_*) -> attributes | bool whether the descriptor is of a masked copy, and a
	 * descriptor. For regular files alone. Under GOFER_LIMITS_DISK it cannot write; see GOFER_WRITE.
	 */
	GOFER_OPEN,
	/* handle -> string */
	GOFER_READ_LINK,
	/*
	 * handle, flags, offset (0, or the next_offset of the page before) -> page. With GOFER_WATCH_FIRST,
	 * watch | attributes | page.
	 */
	GOFER_LIST,
	/* handle -> usage */
	GOFER_STAT_FILESYSTEM,
	/*
	 * handle, name, new_handle, mode, owner -> attributes and a descriptor of a new file, as if opened to
	 * write
	 */
	GOFER_CREATE,
	/* handle, new_handle, mode, owner -> the same, for a file that has no name until it is linked */
	GOFER_CREATE_UNNAMED,
	/*
	 * handle, name, new_handle, flags, mode (of a directory, FIFO or socket), owner -> attributes. With
	 * GOFER_WATCH_FIRST they are followed by watch | attributes | bool whether it is a directory that was
	 * then still empty.
	 */
	GOFER_MAKE_NODE,
	/* handle, name, new_handle, owner, text (the target) -> attributes */
	GOFER_MAKE_SYMLINK,
	/* handle, name, other_handle (the file that gets the name) -> attributes */
	GOFER_LINK,
	/* handle, name, flags (GOFER_REMOVE_*) */
	GOFER_REMOVE,
	/* handle, name, other_handle, other_name, flags (GOFER_RENAME_*) -> bool whether a copy arrived */
	GOFER_RENAME,
	/*
	 * handle, flags, mode, owner -> attributes. Sets the mode; with GOFER_SET_OWNER, the owner instead.
	 * Here and in a creation, set-id bits and the owner count only under GOFER_HAS_TRUE_OWNERS.
	 */
	GOFER_SET_MODE,
	/* handle, times -> attributes */
	GOFER_SET_TIMES,
	/* handle (a directory or a regular file), flags (GOFER_SYNC_*) */
	GOFER_SYNC,
	/* handle, text (a name that starts with "user.") -> blob */
	GOFER_GET_XATTR,
	/* handle, flags (GOFER_XATTR_*), text, data */
	GOFER_SET_XATTR,
	/* handle, text */
	GOFER_REMOVE_XATTR,
	/* handle -> blob of NUL-terminated names */
	GOFER_LIST_XATTRS,
	/*
	 * handle -> watch. The first reply also brings the inotify descriptor on which all changes are
	 * reported. A watch lasts as long as its handle.
	 */
	GOFER_WATCH,
	/*
	 * name, flags (GOFER_REPORT_*), offset, text, data. The Sentry's word for the audit log:
	 *   an exec   `offset` is the process, `text` the program, and `data` its NUL-terminated arguments
	 *   a denial  `name` is the action, `text` the subject, and `data` the reason
	 *   a limit   `name` is the limit, and `text` says what happened
	 *   a lack    `text` is the unsupported call or flag
	 */
	GOFER_REPORT,
	/*
	 * handle, flags (one GOFER_WRITE_*), mode, offset, length, data. Under GOFER_LIMITS_DISK, for a
	 * handle that was opened to write. Writes `data` -> u32 how much; or truncates to `offset`; or is
	 * fallocate.
	 */
	GOFER_WRITE,
	GOFER_KIND_END,
};

#define GOFER_OPEN_READ 1U
#define GOFER_OPEN_WRITE 2U
/* Watches the file before it is examined. If that fails, or no GOFER_WATCH came before, the watch is 0. */
#define GOFER_WATCH_FIRST 1U
#define GOFER_REMOVE_DIRECTORY 1U
#define GOFER_RENAME_NO_REPLACE 1U
#define GOFER_RENAME_EXCHANGE 2U
#define GOFER_SYNC_FILESYSTEM 1U
#define GOFER_XATTR_CREATE 1U
#define GOFER_XATTR_REPLACE 2U
#define GOFER_WALK_ASK_HIDDEN 2U
#define GOFER_SET_OWNER 1U
#define GOFER_WRITE_APPEND 1U
#define GOFER_WRITE_TRUNCATE 2U
#define GOFER_WRITE_ALLOCATE 4U
#define GOFER_WRITE_CLOSE 8U
#define GOFER_REPORT_EXEC 1U
#define GOFER_REPORT_DENIAL 2U
#define GOFER_REPORT_LIMIT 4U
/* The next report has more of this exec's arguments. */
#define GOFER_REPORT_CONTINUES 8U
#define GOFER_REPORT_UNSUPPORTED 16U

/* In place of the nanoseconds of a time to set. */
#define GOFER_TIME_NOW 1000000000U
#define GOFER_TIME_KEEP 1000000001U

struct gofer_time {
	int64_t seconds;
	uint32_t nanoseconds;
};

struct gofer_step {
	const char *name;
	uint32_t new_handle;
};

/* Strings and data are borrowed. */
struct gofer_request {
	enum gofer_kind kind;
	uint8_t release_count;
	uint32_t releases[GOFER_MAX_RELEASES];

	uint32_t handle;
	const char *name;
	uint32_t other_handle;
	const char *other_name;
	uint32_t new_handle;
	uint32_t flags;
	uint32_t mode;
	uint32_t user; /* with the next, the owner. UINT32_MAX keeps either */
	uint32_t group;
	uint64_t offset;
	uint64_t length;
	struct gofer_time access_time;
	struct gofer_time modify_time;
	const char *text;
	struct bytes data;
	uint8_t step_count;
	struct gofer_step steps[GOFER_MAX_STEPS];
};

void gofer_request_encode(struct writer *writer, const struct gofer_request *request);
/* Fails with -EBADMSG. Checks form, names and flags; what a handle stands for is the Gofer's to check. */
MUST_CHECK int gofer_request_decode(struct bytes message, struct gofer_request *out);

bool gofer_name_is_valid(const char *name);
MUST_CHECK int reader_filename(struct reader *reader, const char **out);
