#include "launcher/guard/judge.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/memory.h"
#include "gofer/rules/git_config.h"
#include "gofer/rules/linked.h"
#include "gofer/rules/place.h"
#include "launcher/guard/repository.h"
#include "launcher/refuse.h"

struct judge {
	struct string_pool pool;
	struct guard_settings settings;
	struct rules rules;
	struct linked_files linked_files;
	void *marked_folders; /* a tsearch tree of struct marked_folder */
	const char *folder;   /* the last one judged, and its place */
	struct place folder_place;
};

/* The marks of a repository that allowed changes are about to give a folder. */
struct marked_folder {
	unsigned marks;
	char path[];
};

/* A path, followed down the host's tree as far as that goes. */
struct descent {
	struct place place;
	enum git_part parent_part;
	struct host_fd parent; /* negative if the host has no such folder */
	struct host_fd file;
	char name[NAME_MAX + 1];
};

static void descent_cleanup(struct descent *descent)
{
	host_fd_cleanup(&descent->parent);
	host_fd_cleanup(&descent->file);
}

int judge_new(const struct guard_settings *settings, const char *const *folders, size_t folder_count,
              struct judge **out)
{
	OWNED(judge) *judge = memory_new(struct judge);
	if (!judge)
		return REFUSE("out of memory");
	judge->settings = *settings;
	if (settings->protects_git)
		TRY(protection_add_repositories(
		        &(struct protection){&judge->pool, &judge->settings, folders, folder_count}));
	if (rules_compile(&judge->settings, &judge->rules) < 0)
		return REFUSE("the hidden and protected paths have more than %d names among them",
		              RULES_MAX_STEPS);
	linked_files_find(&judge->settings, &judge->rules, &judge->linked_files);
	*out = TAKE(judge);
	return 0;
}

void judge_free(struct judge *judge)
{
	tdestroy(judge->marked_folders, memory_free);
	string_pool_cleanup(&judge->pool);
	memory_free(judge);
}

static int descent_follow(const struct rules *rules, const char *path, struct descent *descent)
{
	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		const size_t length = strcspn(path, "/");
		if (length > NAME_MAX)
			return -ENAMETOOLONG;
		*(char *)mempcpy(descent->name, path, length) = '\0';
		path += length;
		if (strcmp(descent->name, ".") == 0 || strcmp(descent->name, "..") == 0)
			return -EINVAL;

		host_fd_cleanup(&descent->parent);
		descent->parent.number = host_fd_take(&descent->file);
		descent->parent_part = descent->place.git;
		descent->place = place_within(rules, &descent->place, descent->parent.number, descent->name);
		descent->file.number = descent->parent.number < 0
		                               ? descent->parent.number
		                               : host_call(SYS_openat, descent->parent.number, descent->name,
		                                           O_PATH | O_NOFOLLOW | O_CLOEXEC);
		if (rules_hide_name(rules, descent->name))
			descent->place.traits |= PLACE_HIDDEN;
		if (descent->file.number < 0 && strcasecmp(descent->name, ".git") == 0 &&
		    !(descent->place.traits & PLACE_ANCHORED))
			descent->place.traits |= PLACE_NEW;
	}
	return 0;
}

static bool content_is_harmless(int fd)
{
	uint8_t *text;
	const long length = git_config_load(fd, &text);
	return length >= 0 && git_config_is_harmless((struct bytes){text, length});
}

static enum verdict removal_judge(const struct descent *descent, uint32_t host_mode)
{
	const enum verdict verdict = place_judge(&descent->place, ACT_REMOVE, host_mode);
	if (verdict != VERDICT_IF_HARMLESS)
		return verdict;
	OWNED(host_fd) file = {openat(descent->parent.number, descent->name,
	                              O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
	return content_is_harmless(file.number) ? VERDICT_ALLOWED : VERDICT_GIT;
}

static enum verdict arrival_judge(const struct descent *descent, const struct judged_change *change)
{
	const bool is_config = descent->place.git == GIT_CONFIG;
	const enum verdict verdict =
	        place_judge(&descent->place, is_config ? ACT_ARRIVE : ACT_MAKE, change->mode);
	if (verdict != VERDICT_IF_HARMLESS)
		return verdict;
	/* Through a second name, the next sandbox could change it. */
	struct stat status;
	const bool has_one_name = fstat(change->content_fd, &status) == 0 && status.st_nlink <= 1;
	return has_one_name && content_is_harmless(change->content_fd) ? VERDICT_ALLOWED : VERDICT_GIT;
}

static int marked_folder_compare(const void *a, const void *b)
{
	return strcmp(((const struct marked_folder *)a)->path, ((const struct marked_folder *)b)->path);
}

/* If not, the mark is remembered for the changes to come. */
static bool mark_completes_repository(struct judge *judge, const struct descent *descent,
                                      const struct judged_change *change)
{
	const unsigned mark =
	        judge->rules.protects_git ? git_mark_of(descent->parent_part, descent->name) : 0;
	const unsigned on_host =
	        mark && descent->parent.number >= 0 ? git_marks_read(descent->parent.number) : 0;
	if (!mark || git_marks_make_repository(on_host))
		return false;

	const size_t path_bytes = strlen(change->folder) + strlen(change->path) + sizeof "/";
	SCOPED struct marked_folder *added = memory_alloc(sizeof *added + path_bytes);
	if (!added)
		return true;
	const int length = (int)(strlen(change->path) - strlen(descent->name));
	snprintf(added->path, path_bytes, "%s/%.*s", change->folder, length, change->path);
	struct marked_folder **found = tsearch(added, &judge->marked_folders, marked_folder_compare);
	if (!found)
		return true;
	struct marked_folder *folder = *found == added ? TAKE(added) : *found;
	if (git_marks_make_repository(on_host | folder->marks | mark))
		return true;
	folder->marks |= mark;
	return false;
}

/* Its config counts too, since a patch that removes it would show its credentials. */
static bool removal_unmakes_repository(const struct judge *judge, const struct descent *descent)
{
	const bool is_bare_config =
	        descent->place.git == GIT_CONFIG && git_part_needs_marks(descent->parent_part, descent->name);
	return judge->rules.protects_git &&
	       (is_bare_config || git_mark_of(descent->parent_part, descent->name)) &&
	       git_repository_must_stay(descent->parent.number);
}

static enum verdict descent_judge(struct judge *judge, struct descent *descent,
                                  const struct judged_change *change)
{
	struct stat host = {0};
	if (descent->file.number >= 0 && fstat(descent->file.number, &host) < 0)
		return VERDICT_SEALED;
	descent->place.traits |= linked_file_traits(&judge->linked_files, host.st_dev, host.st_ino);
	if (!change->mode && host.st_mode && removal_unmakes_repository(judge, descent))
		return VERDICT_GIT;
	if (!change->mode)
		return host.st_mode ? removal_judge(descent, host.st_mode) : VERDICT_ALLOWED;
	if (S_ISDIR(host.st_mode) && S_ISDIR(change->mode))
		return host.st_mode == change->mode ? VERDICT_ALLOWED
		                                    : place_judge(&descent->place, ACT_LABEL, change->mode);

	enum verdict verdict = host.st_mode ? removal_judge(descent, host.st_mode) : VERDICT_ALLOWED;
	if (verdict == VERDICT_ALLOWED)
		verdict = arrival_judge(descent, change);
	return verdict == VERDICT_ALLOWED && mark_completes_repository(judge, descent, change) ? VERDICT_GIT
	                                                                                       : verdict;
}

const char *judge_change(struct judge *judge, const struct judged_change *change)
{
	if (!judge->folder || strcmp(judge->folder, change->folder) != 0) {
		judge->folder = string_pool_printf(&judge->pool, "%s", change->folder);
		judge->folder_place = place_of_path(&judge->rules, change->folder);
	}
	OWNED(descent) descent = {
	        .place = judge->folder_place,
	        .parent = {-1},
	        .file = {host_call(SYS_openat, AT_FDCWD, change->folder, O_PATH | O_NOFOLLOW | O_CLOEXEC)}};
	if (descent_follow(&judge->rules, change->path, &descent) < 0)
		return "not a valid path";
	/* Only a name that is missing may be taken for new. */
	const int error = descent.file.number;
	if (error < 0 && error != -ENOENT && error != -ENOTDIR)
		return "the host's file cannot be examined";
	const enum verdict verdict = descent_judge(judge, &descent, change);
	return verdict == VERDICT_ALLOWED ? NULL : verdict_reason(verdict);
}
