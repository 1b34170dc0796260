#include "gofer/rules/git.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/host.h"
#include "gofer/rules/git_config.h"

#define SAMPLE_SUFFIX ".sample"

static const struct {
	const char *name;
	enum git_part part;
} folder_parts[] = {
        {"config", GIT_CONFIG},
        {"config.lock", GIT_CONFIG_LOCK},
        {"config.worktree", GIT_OTHER_SETTINGS},
        {"config.worktree.lock", GIT_OTHER_SETTINGS},
        {"commondir", GIT_OTHER_SETTINGS},
        {"hooks", GIT_HOOKS},
        {"modules", GIT_MODULES},
        {"worktrees", GIT_WORKTREES},
};

/* In the order of enum git_mark's bits. */
static const char *const mark_names[] = {"HEAD", "objects", "refs", "commondir"};

static enum git_part folder_part(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(folder_parts); i++)
		if (strcasecmp(name, folder_parts[i].name) == 0)
			return folder_parts[i].part;
	return GIT_OUTSIDE;
}

static bool name_is_sample(const char *name)
{
	const char *suffix = strrchr(name, '.');
	return suffix && strcmp(suffix, SAMPLE_SUFFIX) == 0;
}

/* A branch may be called config or hooks. */
static enum git_part module_part(const char *name)
{
	if (strcasecmp(name, "refs") == 0 || strcasecmp(name, "logs") == 0)
		return GIT_OUTSIDE;
	const enum git_part part = folder_part(name);
	return part == GIT_OUTSIDE || part == GIT_MODULES || part == GIT_WORKTREES ? GIT_MODULE : part;
}

enum git_part git_part_within(enum git_part folder, const char *name)
{
	if (folder == GIT_HOOKS)
		return name_is_sample(name) ? GIT_SAMPLE_HOOK : GIT_HOOK;
	if (folder >= GIT_CONFIG)
		return GIT_HOOK;
	if (folder == GIT_WORKTREES || strcasecmp(name, ".git") == 0)
		return GIT_FOLDER;
	if (folder == GIT_FOLDER)
		return folder_part(name);
	if (folder == GIT_MODULE)
		return module_part(name);
	return folder == GIT_MODULES ? GIT_MODULE : GIT_OUTSIDE;
}

static bool settings_are_protected_in(enum git_part folder)
{
	return folder != GIT_OUTSIDE && folder != GIT_WORKTREES && folder != GIT_MODULES;
}

bool git_part_needs_marks(enum git_part folder, const char *name)
{
	return !settings_are_protected_in(folder) && folder_part(name) != GIT_OUTSIDE;
}

unsigned git_mark_of(enum git_part folder, const char *name)
{
	for (size_t i = 0; !settings_are_protected_in(folder) && i < ARRAY_SIZE(mark_names); i++)
		if (strcasecmp(name, mark_names[i]) == 0)
			return 1U << i;
	return 0;
}

bool git_marks_make_repository(unsigned marks)
{
	const bool has_storage = marks & GIT_MARK_OBJECTS && marks & GIT_MARK_REFS;
	return marks & GIT_MARK_HEAD && (has_storage || marks & GIT_MARK_COMMONDIR);
}

unsigned git_marks_read(int folder_fd)
{
	unsigned marks = 0;
	for (size_t i = 0; i < ARRAY_SIZE(mark_names); i++) {
		struct statx status;
		const int error = host_call(SYS_statx, folder_fd, mark_names[i],
		                            AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_TYPE, &status);
		if (error != -ENOENT && error != -ENOTDIR)
			marks |= 1U << i;
	}
	return marks;
}

bool git_repository_must_stay(int folder_fd)
{
	if (!git_marks_make_repository(git_marks_read(folder_fd)))
		return false;
	struct statx status;
	const int error = host_call(SYS_statx, folder_fd, "config", AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
	                            STATX_TYPE, &status);
	if (error < 0 || !S_ISREG(status.stx_mode))
		return error != -ENOENT;

	OWNED(host_fd) config = {
	        host_call(SYS_openat, folder_fd, "config", O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
	uint8_t *text;
	const long length = git_config_load(config.number, &text);
	return length < 0 || !git_config_is_harmless((struct bytes){text, length}) ||
	       git_config_mask(text, length);
}
