#include "launcher/guard/repository.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/host.h"
#include "base/memory.h"
#include "gofer/rules/git.h"
#include "gofer/rules/git_config.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/run/account.h"

#define MAX_LISTED_PATHS 4096
#define GIT_FILE_PREFIX "gitdir: "

struct path_list {
	size_t count;
	const char *paths[MAX_LISTED_PATHS];
};

struct search {
	const struct protection *protection;
	struct string_pool *pool;
	struct path_list global_programs; /* as written: a relative one starts from each work tree */
	struct path_list programs;        /* the same, of the present repository */
	struct path_list configs;         /* of the present repository, includes too */
	struct path_list nested;          /* folders that hold, or are, those of submodules and work trees */
	struct path_list seen;
	const char *configured_tree; /* core.worktree of the present repository, or NULL */
};

/* Returns whether it was new. */
static int list_add(struct path_list *list, const char *path)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->paths[i], path) == 0)
			return false;
	if (list->count == MAX_LISTED_PATHS)
		return REFUSE(
		        "cannot protect %s: git has more than %d such places here; remove some, or give "
		        "--no-protect",
		        path, MAX_LISTED_PATHS);
	list->paths[list->count++] = path;
	return true;
}

/* Leaves ".." alone, since it may follow a link. */
static const char *path_join(const struct search *search, const char *folder, const char *path)
{
	return path[0] == '/' ? path : string_pool_printf(search->pool, "%s/%s", folder, path);
}

static const char *folder_of(const struct search *search, const char *path)
{
	return string_pool_printf(search->pool, "%.*s", (int)(strrchr(path, '/') - path), path);
}

/* Returns the length, which is 0 for what is no readable regular file. The next call reuses the buffer. */
static long file_load(const char *path, uint8_t **out)
{
	struct stat status;
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	OWNED(host_fd) file = {open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
	const long length = git_config_load(file.number, out);
	if (length == -EFBIG)
		return REFUSE("cannot protect %s: it is too large; shorten it, or give --no-protect", path);
	return length < 0 ? 0 : length;
}

/* The path that a file of one line holds, after `prefix`; or NULL. */
static const char *pointer_read(const struct search *search, const char *folder, const char *name,
                                const char *prefix)
{
	uint8_t *text;
	const char *path = path_join(search, folder, name);
	struct stat status;
	long length = stat(path, &status) == 0 && status.st_size < PATH_MAX ? file_load(path, &text) : 0;
	while (length > 0 && (text[length - 1] == '\n' || text[length - 1] == '\r'))
		length--;
	const long skipped = (long)strlen(prefix);
	if (length <= skipped || memcmp(text, prefix, skipped) != 0)
		return NULL;
	return path_join(
	        search, folder,
	        string_pool_printf(search->pool, "%.*s", (int)(length - skipped), (char *)text + skipped));
}

/* With ~ and ~USER expanded, as git does. NULL if it is empty or too long. */
static const char *value_as_path(const struct search *search, const struct git_setting *setting)
{
	char value[PATH_MAX];
	if (git_value_decode(setting->value, value, sizeof value) < 0 || !value[0])
		return NULL;
	const char *home = NULL;
	const int length = (int)strcspn(value, "/");
	if (value[0] == '~')
		home = length == 1 ? getenv("HOME")
		                   : account_home_of(search->pool, string_pool_printf(search->pool, "%.*s",
		                                                                      length - 1, value + 1));
	return string_pool_printf(search->pool, "%s%s", home ? home : "", home ? value + length : value);
}

static int setting_take(struct search *search, const char *file, const struct git_setting *setting,
                        struct path_list *programs)
{
	const bool is_core = git_name_is(setting->section, "core");
	const bool includes =
	        git_name_is(setting->key, "path") &&
	        (git_name_is(setting->section, "include") || git_name_is(setting->section, "includeif"));
	const char *value = is_core || includes ? value_as_path(search, setting) : NULL;
	if (!value)
		return 0;
	if (includes)
		return list_add(&search->configs, path_join(search, folder_of(search, file), value));
	if (git_name_is(setting->key, "worktree"))
		search->configured_tree = value;
	/* Without a slash the monitor is git's own, or is found by PATH. */
	const bool is_monitor = git_name_is(setting->key, "fsmonitor") && strchr(value, '/');
	return git_name_is(setting->key, "hookspath") || is_monitor ? list_add(programs, value) : 0;
}

/* The rules protect a repository's own files by name, so only one with a second name needs its own. */
static bool file_has_other_name(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 &&
	       (S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1));
}

/* Reads the listed files and all that they include. The first `own_count` are in a repository's folder. */
static int configs_read(struct search *search, size_t own_count, struct path_list *programs)
{
	for (size_t i = 0; i < search->configs.count; i++) {
		const char *path = search->configs.paths[i];
		if (i >= own_count || file_has_other_name(path))
			TRY(protection_add_path(search->protection, GUARD_GIT_CONFIG, path, NULL));
		uint8_t *text = NULL;
		const size_t length = TRY(file_load(path, &text));
		struct git_config_reader reader = {.rest = {text, length}};
		struct git_setting setting;
		for (int result; (result = git_config_next(&reader, &setting)) != 0;)
			if (result > 0)
				TRY(setting_take(search, path, &setting, programs));
	}
	search->configs.count = 0;
	return 0;
}

static int global_settings_read(struct search *search)
{
	const char *home = getenv("HOME");
	const char *config_home = getenv("XDG_CONFIG_HOME");
	const char *chosen[] = {getenv("GIT_CONFIG_SYSTEM"), getenv("GIT_CONFIG_GLOBAL")};
	TRY(list_add(&search->configs, "/etc/gitconfig"));
	for (size_t i = 0; i < ARRAY_SIZE(chosen); i++)
		if (chosen[i] && chosen[i][0] == '/')
			TRY(list_add(&search->configs, chosen[i]));
	if (config_home && config_home[0] == '/')
		TRY(list_add(&search->configs, path_join(search, config_home, "git/config")));
	if (home && home[0] == '/') {
		TRY(list_add(&search->configs, path_join(search, home, ".config/git/config")));
		TRY(list_add(&search->configs, path_join(search, home, ".gitconfig")));
	}
	return configs_read(search, 0, &search->global_programs);
}

static void folder_close(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

static bool entry_is_dots(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
}

static int hook_links_seal(const struct search *search, const char *hooks)
{
	__attribute__((cleanup(folder_close))) DIR *folder = opendir(hooks);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry_is_dots(entry) || git_part_within(GIT_HOOKS, entry->d_name) == GIT_SAMPLE_HOOK)
			continue;
		const char *hook = path_join(search, hooks, entry->d_name);
		if (file_has_other_name(hook))
			TRY(protection_add_path(search->protection, GUARD_SEAL, hook, NULL));
	}
	return 0;
}

static int programs_seal(const struct search *search, const struct path_list *programs, const char *tree)
{
	for (size_t i = 0; i < programs->count; i++) {
		const char *path = path_join(search, tree, programs->paths[i]);
		TRY(protection_add_path(search->protection, GUARD_SEAL, path, NULL));
		TRY(hook_links_seal(search, path));
	}
	return 0;
}

/* `tree` is the work tree, or NULL if the repository's own files must tell. */
static int repository_add(struct search *search, const char *folder, const char *tree)
{
	const char *common = pointer_read(search, folder, "commondir", "");
	if (common && tree)
		TRY(protection_add_path(search->protection, GUARD_GIT_FOLDER, common, &common));
	common = common ? common : folder;

	search->programs.count = 0;
	search->configured_tree = NULL;
	TRY(list_add(&search->configs, path_join(search, common, "config")));
	TRY(list_add(&search->configs, path_join(search, folder, "config.worktree")));
	TRY(configs_read(search, search->configs.count, &search->programs));

	const char *git_file = tree ? NULL : pointer_read(search, folder, "gitdir", "");
	if (!tree)
		tree = git_file ? folder_of(search, git_file)
		                : path_join(search, folder,
		                            search->configured_tree ? search->configured_tree : ".");
	TRY(programs_seal(search, &search->global_programs, tree));
	TRY(programs_seal(search, &search->programs, tree));

	const char *hooks = path_join(search, common, "hooks");
	if (file_has_other_name(hooks))
		TRY(protection_add_path(search->protection, GUARD_SEAL, hooks, NULL));
	TRY(hook_links_seal(search, hooks));
	TRY(list_add(&search->nested, path_join(search, folder, "modules")));
	return list_add(&search->nested, path_join(search, folder, "worktrees"));
}

static bool folder_is_repository(const char *path)
{
	OWNED(host_fd) folder = {open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
	return folder.number >= 0 && git_marks_make_repository(git_marks_read(folder.number));
}

static int nested_search(struct search *search, const char *path)
{
	if (folder_is_repository(path))
		return repository_add(search, path, NULL);
	__attribute__((cleanup(folder_close))) DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && !entry_is_dots(entry))
			TRY(list_add(&search->nested, path_join(search, path, entry->d_name)));
	return 0;
}

/* Adds the repository whose work tree, or whose own folder, this is. */
static int folder_search(struct search *search, const char *path, bool may_be_bare)
{
	const char *dot_git = path_join(search, strcmp(path, "/") == 0 ? "" : path, ".git");
	struct stat status;
	const bool has_dot_git = lstat(dot_git, &status) == 0;
	if (!has_dot_git && !(may_be_bare && folder_is_repository(path)))
		return 0;

	const char *folder = has_dot_git ? dot_git : path;
	const char *pointed = has_dot_git ? pointer_read(search, path, ".git", GIT_FILE_PREFIX) : NULL;
	if (pointed)
		TRY(protection_add_path(search->protection, GUARD_SEAL, dot_git, NULL));
	TRY(protection_add_path(search->protection, GUARD_GIT_FOLDER, pointed ? pointed : folder, &folder));
	return repository_add(search, folder, path);
}

int protection_add_repositories(const struct protection *protection)
{
	SCOPED struct search *search = memory_alloc_uninitialised(sizeof *search);
	if (!search)
		return REFUSE("out of memory");
	search->protection = protection;
	search->pool = protection->pool;
	search->global_programs.count = search->configs.count = search->nested.count = search->seen.count = 0;
	TRY(global_settings_read(search));

	for (size_t i = 0; i < protection->folder_count; i++) {
		const char *shared = protection->folders[i];
		for (const char *path = shared; TRY(list_add(&search->seen, path));
		     path = path_normalise(search->pool, path, ".."))
			TRY(folder_search(search, path, path == shared));
	}
	for (size_t i = 0; i < search->nested.count; i++)
		TRY(nested_search(search, search->nested.paths[i]));
	return search->pool->failed ? REFUSE("out of memory") : 0;
}
