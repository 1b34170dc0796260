/*
 * What git would execute, told by names. Names come from the workload. Case is ignored, since some host
 * filesystems ignore it.
 *
 * Git takes a folder for a repository if it is called .git, or holds HEAD along with either objects and refs
 * or commondir. In each of those, the hooks and the settings are protected, and no folder may be given the
 * last of the marks. So a repository can only be made as .git, where its settings can be checked.
 */
#pragma once

#include <stdbool.h>

enum git_part {
	GIT_OUTSIDE, /* or a part that git does not execute, such as objects */
	GIT_FOLDER,
	GIT_WORKTREES,
	GIT_MODULES,
	GIT_MODULE, /* at any depth in modules, since a submodule's name may have slashes */
	GIT_CONFIG,
	GIT_CONFIG_LOCK, /* git writes it, and renames it to config */
	GIT_OTHER_SETTINGS,
	GIT_HOOKS,
	GIT_SAMPLE_HOOK,
	GIT_HOOK,
};

enum git_mark {
	GIT_MARK_HEAD = 1 << 0,
	GIT_MARK_OBJECTS = 1 << 1,
	GIT_MARK_REFS = 1 << 2,
	GIT_MARK_COMMONDIR = 1 << 3,
};

enum git_part git_part_within(enum git_part folder, const char *name);

/* Whether what `name` is, in this folder, depends on the folder's marks. */
bool git_part_needs_marks(enum git_part folder, const char *name);

/* The mark that the name would give the folder, or 0 if it is none or does not matter there. */
unsigned git_mark_of(enum git_part folder, const char *name);
bool git_marks_make_repository(unsigned marks);
/* Looks at the host. What cannot be examined counts as present. */
unsigned git_marks_read(int folder_fd);

/*
 * Whether the host's folder is a repository that must keep its marks. Without one it is a plain folder, whose
 * config is neither masked nor protected.
 */
bool git_repository_must_stay(int folder_fd);
