/*
 * Filesystems that are constant tables of names, and whose files the kernel prints on demand: /proc and /sys.
 * Names that are looked up, and text that is written, are distrusted.
 */
#pragma once

#include "sentry/vfs/file.h"
#include "sentry/vfs/filesystem.h"

struct pid;
struct pid_namespace;
struct synthetic_entry;

struct synthetic_node {
	struct inode inode;
	const struct synthetic_entry *entry;
	struct pid *pid; /* of the task that it and all below it are about, or NULL */
	uint32_t index;  /* of the family member that it is, or lies below */
};

/* One use of a node. */
struct synthetic_access {
	struct synthetic_node *node;
	struct task *caller;
	struct task *subject;       /* the node's task, not yet reaped; NULL if the node has no `pid` */
	struct pid_namespace *pids; /* the filesystem's */
	const struct cred *opener;  /* the caller's, unless the use is through an open file */
	int64_t argument;           /* the entry's */
};

/* Children that are numbered, and come and go: processes, descriptors, processors. */
struct synthetic_family {
	const struct synthetic_entry *member; /* its name is what precedes the number */
	/* The lowest number from `index` on that the directory lists, or -1. */
	int64_t (*next)(const struct synthetic_access *directory, uint32_t index);
	/* Only for members that have names of their own: that name, good until the next call; or NULL. */
	const char *(*name)(const struct synthetic_access *directory, uint32_t index);
	/* Only for members that are about a task each, listed or not: its pid, or NULL. */
	struct pid *(*find_task)(const struct synthetic_access *directory, uint32_t index);
};

enum synthetic_trait {
	SYNTHETIC_GUARDED = 1 << 0,      /* only for those who may inspect the subject */
	SYNTHETIC_OPEN_TO_SELF = 1 << 1, /* the subject's own process passes any mode and owner */
	SYNTHETIC_REWRITABLE = 1 << 2,   /* a write at any offset sets the whole value */
};

/* A table of these ends with one that has no name. Only the first two members are required. */
struct synthetic_entry {
	const char *name;
	uint32_t mode;
	uint32_t traits;
	int64_t argument;
	const void *detail;

	/* The content of a file or the target of a symlink: constant, or else printed. */
	const char *text;
	int (*show)(const struct synthetic_access *access, struct text *out);
	/* Takes one write at offset 0. A NUL follows `text`. */
	int (*store)(const struct synthetic_access *access, struct bytes text);
	int (*ioctl)(const struct synthetic_access *access, uint32_t command, guest_addr argument);
	/* For a file that is not text: as the inode operation. */
	int (*open)(const struct synthetic_access *access, struct file *file);
	/* Makes a symlink a magic link. */
	int (*follow)(const struct synthetic_access *access, struct path *out);
	/* Amends the attributes, if they vary. */
	void (*update)(const struct synthetic_access *access, struct inode_attributes *attributes);

	const struct synthetic_entry *children;
	const struct synthetic_family *family;
};

#define SYNTHETIC_DIRECTORY_MODE (S_IFDIR | 0555)
#define SYNTHETIC_LINK_MODE (S_IFLNK | 0777)

// clang-format off
#define SYNTHETIC_DIRECTORY(name, table) {name, SYNTHETIC_DIRECTORY_MODE, .children = (table)}
#define SYNTHETIC_LINK(name, target) {name, SYNTHETIC_LINK_MODE, .text = (target)}
#define SYNTHETIC_CONSTANT(name, content) {name, S_IFREG | 0444, .text = (content)}
#define SYNTHETIC_FILE(name, printer) {name, S_IFREG | 0444, .show = (printer)}
#define SYNTHETIC_NUMBER(name, number) {name, S_IFREG | 0444, .argument = (number), .show = synthetic_show_argument}
// clang-format on

/* `operations->release` is synthetic_release. Takes a reference to `pids`, which may be NULL. */
MUST_CHECK int synthetic_new(const struct filesystem_operations *operations,
                             const struct synthetic_entry *root, struct pid_namespace *pids,
                             struct filesystem **out);
void synthetic_release(struct filesystem *filesystem);

/*
 * Begins a use by the current task; it is good until that blocks. Fails with -ESRCH if the subject is gone,
 * or with -EACCES if the node is guarded. `file` may be NULL.
 */
MUST_CHECK int synthetic_access_begin(struct inode *inode, const struct file *file,
                                      struct synthetic_access *out);

/* A `show` that prints the entry's argument on a line. */
int synthetic_show_argument(const struct synthetic_access *access, struct text *out);

/* Reads up to `capacity` decimal numbers, with white space around them. Returns how many, or -EINVAL. */
MUST_CHECK int synthetic_parse_numbers(struct bytes text, __int128 *numbers, size_t capacity);
/* Reads exactly one, from `lowest` to `highest`. */
MUST_CHECK int synthetic_parse_number(struct bytes text, int64_t lowest, int64_t highest, int64_t *out);

/* Prints the set bits of a mask of processors, as "ff,00000003" and as "0-1,32-39", and then a newline. */
void synthetic_print_cpu_mask(const uint64_t *words, struct text *out);
void synthetic_print_cpu_list(const uint64_t *words, struct text *out);
