/* The file Gofer's rules, for changes that reach the host by another way: those of a stage. */
#pragma once

#include "base/bytes.h"
#include "base/owned.h"
#include "gofer/rpc/guard.h"

struct judge;

/*
 * Takes the rules that the sandbox ran with. If they protect git, adds what the repositories in `folders`
 * need now. Explains a failure on stderr.
 */
MUST_CHECK int judge_new(const struct guard_settings *settings, const char *const *folders,
                         size_t folder_count, struct judge **out);
void judge_free(struct judge *judge);
DEFINE_OWNED(judge, judge_free)

struct judged_change {
	const char *folder; /* the shared folder or file on the host: absolute, with no symbolic link */
	const char *path;   /* within it, or "". Distrusted */
	uint32_t mode;      /* what it is to become, with its S_IFMT bits; 0 if it is to be removed */
	int content_fd;     /* of a regular file, for pread; it must not change afterwards. Else -1 */
};

/*
 * Returns NULL if the change may be made, or else a few words on why not. Judge every path before changing
 * any, and all that lies beneath a folder that is made, removed or replaced. Reads the host, and changes
 * nothing.
 */
const char *judge_change(struct judge *judge, const struct judged_change *change);
