#include "launcher/run/tools.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "launcher/host_file.h"
#include "launcher/mounts.h"
#include "launcher/options/draft.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/run/globs.h"

#define FOLDER_MAX_SECRETS 8
#define CONFIGURATION_MAX_BYTES (1 << 20)

/* In the order of the option's choices. */
enum tool {
	TOOL_RUST,
	TOOL_NODE,
	TOOL_PYTHON,
	TOOL_GO,
	TOOL_JAVA,
	TOOL_COUNT
};

struct tool_folder {
	enum tool tool;
	const char *in_home;                     /* where it usually is, or NULL */
	const char *variable;                    /* that moves it elsewhere, or NULL */
	const char *programs;                    /* its folder for PATH, or NULL */
	const char *secrets[FOLDER_MAX_SECRETS]; /* patterns for what is hidden in it */
	const char *configuration; /* a pattern for files that are hidden only if they hold a credential */
};

/* Files such as ~/.npmrc, ~/.pypirc and ~/.netrc lie outside all of these, and so are never shared. */
static const struct tool_folder tool_folders[] = {
        {TOOL_RUST,
         ".cargo",
         "CARGO_HOME",
         "bin",
         {"credentials", "credentials.toml", "credentials*"},
         .configuration = "config*"},
        {TOOL_RUST, ".rustup", .variable = "RUSTUP_HOME"},

        {TOOL_NODE, ".npm", "npm_config_cache", .secrets = {"_logs"}},
        {TOOL_NODE, ".nvm", "NVM_DIR", .secrets = {".npmrc", "versions/*/*/etc/npmrc"}},
        {TOOL_NODE, ".volta", "VOLTA_HOME", "bin", .secrets = {"tools/image/node/*/etc/npmrc"}},
        {TOOL_NODE, ".local/share/fnm", "FNM_DIR", .secrets = {"node-versions/*/installation/etc/npmrc"}},
        {TOOL_NODE, ".local/share/pnpm", "PNPM_HOME", .programs = "."},
        {TOOL_NODE, ".cache/yarn", .variable = "YARN_CACHE_FOLDER"},
        {TOOL_NODE, .in_home = ".yarn/berry/cache"},
        {TOOL_NODE, ".cache/node/corepack", .variable = "COREPACK_HOME"},
        {TOOL_NODE, .in_home = ".cache/node-gyp"},

        {TOOL_PYTHON, ".pyenv", "PYENV_ROOT", "shims",
         .secrets = {"versions/*/pip.conf", "versions/*/envs/*/pip.conf"}},
        {TOOL_PYTHON, ".local/bin", .programs = "."},
        {TOOL_PYTHON, .in_home = ".local/lib"},
        {TOOL_PYTHON, ".local/share/pipx", .variable = "PIPX_HOME"},
        {TOOL_PYTHON, ".local/share/uv/python", .variable = "UV_PYTHON_INSTALL_DIR"},
        {TOOL_PYTHON, ".local/share/uv/tools", .variable = "UV_TOOL_DIR"},
        {TOOL_PYTHON, ".cache/pip", .variable = "PIP_CACHE_DIR"},
        {TOOL_PYTHON, ".cache/uv", .variable = "UV_CACHE_DIR"},
        {TOOL_PYTHON, ".cache/pypoetry", .variable = "POETRY_CACHE_DIR"},

        {TOOL_GO, NULL, "GOROOT", .programs = "bin"},
        {TOOL_GO, .in_home = "sdk"},
        {TOOL_GO, "go", "GOPATH", "bin", .secrets = {"pkg/mod/cache/vcs"}},
        {TOOL_GO, NULL, "GOMODCACHE", .secrets = {"cache/vcs"}},
        {TOOL_GO, ".cache/go-build", .variable = "GOCACHE"},

        {TOOL_JAVA, NULL, "JAVA_HOME", .programs = "bin"},
        {TOOL_JAVA, ".sdkman", .variable = "SDKMAN_DIR"},
        {TOOL_JAVA, .in_home = ".jdks"},
        {TOOL_JAVA, ".m2",
         .secrets = {"settings.xml", "settings-security.xml", "settings*", ".develocity",
                     ".gradle-enterprise"}},
        {TOOL_JAVA, ".gradle", "GRADLE_USER_HOME",
         .secrets = {"gradle.properties", "gradle.properties*", "init.gradle*", "init.d", "daemon",
                     "develocity", "enterprise"}},
        {TOOL_JAVA, ".ivy2", .secrets = {".credentials", ".credentials*", "ivysettings.xml"}},
};

struct tool_settings {
	const struct option_use *uses[TOOL_COUNT];
};

static int tool_apply(void *settings, const struct option_use *use)
{
	struct tool_settings *tools = settings;
	tools->uses[TRY(option_choice(use))] = use;
	return 0;
}

/*
 * Errs towards yes: any mention of a token or a password, a URL with a user in it, or a file that cannot be
 * read.
 */
static bool file_may_hold_credential(const char *path)
{
	OWNED(text) contents = {0};
	const int error = host_file_read_path(path, CONFIGURATION_MAX_BYTES, &contents);
	if (error < 0)
		return error != -EINVAL && error != -ENOENT;
	const char *text = text_string(&contents);
	for (const char *url = strstr(text, "://"); url; url = strstr(url + 1, "://"))
		if (memchr(url, '@', strcspn(url + strlen("://"), "/\n") + strlen("://")))
			return true;
	return strlen(text) == CONFIGURATION_MAX_BYTES || strcasestr(text, "token") ||
	       strcasestr(text, "password") || strcasestr(text, "secret");
}

/* A link is followed, since its target may be shared too. */
static int match_hide(struct draft *draft, const char *path, bool only_with_credential)
{
	if (only_with_credential && !file_may_hold_credential(path))
		return 0;
	if (only_with_credential)
		log_line("%s is hidden, since it may hold a credential", path);
	IGNORE(path_resolve_on_host(draft->pool, path, &path));
	return draft_hide(draft, path);
}

/*
 * A plain name is hidden even if it does not exist yet, since the caller may log in while the sandbox runs.
 */
static int pattern_hide(struct draft *draft, const char *folder, const char *pattern,
                        bool only_with_credential)
{
	if (!strchr(pattern, '*'))
		return match_hide(draft, path_normalise(draft->pool, folder, pattern), only_with_credential);

	__attribute__((cleanup(globfree))) glob_t matches = {0};
	const char *whole =
	        string_pool_printf(draft->pool, "%s/%s", glob_of_path(draft->pool, folder), pattern);
	if (glob(whole, GLOB_NOSORT, NULL, &matches) == GLOB_NOSPACE)
		return REFUSE("out of memory");
	for (size_t i = 0; i < matches.gl_pathc; i++)
		TRY(match_hide(draft, string_pool_printf(draft->pool, "%s", matches.gl_pathv[i]),
		               only_with_credential));
	return 0;
}

static int secrets_hide(struct draft *draft, const struct tool_folder *folder, const char *host_path)
{
	for (size_t i = 0; i < FOLDER_MAX_SECRETS && folder->secrets[i]; i++)
		TRY(pattern_hide(draft, host_path, folder->secrets[i], false));
	return folder->configuration ? pattern_hide(draft, host_path, folder->configuration, true) : 0;
}

/* It goes last, so that the caller's own order holds. */
static int search_path_extend(struct draft *draft, const char *folder)
{
	const char *path = draft_variable(draft, "PATH");
	if (!path || strstr(string_pool_printf(draft->pool, ":%s:", path),
	                    string_pool_printf(draft->pool, ":%s:", folder)))
		return 0;
	return draft_variable_set(draft, "PATH", string_pool_printf(draft->pool, "%s:%s", path, folder));
}

/* Whether a mount shows the place already, and either was asked for there or takes writes. */
static bool place_is_settled(const struct draft *draft, const char *place, const char *host_path)
{
	const struct mount_description *nearest = mount_nearest(&draft->description->container, place);
	return nearest &&
	       (strcmp(nearest->destination, place) == 0 ||
	        (mount_is_from_host(nearest) && !nearest->read_only &&
	         strcmp(nearest->destination, "/") != 0 && path_is_within(host_path, nearest->host_path)));
}

static int folder_add(struct draft *draft, const struct option_use *use, const struct tool_folder *folder,
                      const char *home)
{
	const char *moved = folder->variable ? getenv(folder->variable) : NULL;
	const bool is_moved = moved && moved[0] == '/';
	if (!is_moved && !folder->in_home)
		return 0;
	const char *place = path_normalise(draft->pool, home, is_moved ? moved : folder->in_home);
	const char *host_path;
	struct stat status;
	if (path_resolve_on_host(draft->pool, place, &host_path) < 0 || stat(host_path, &status) < 0 ||
	    !S_ISDIR(status.st_mode))
		return 0;

	TRY(workspace_path_check(&draft->workspace, use, place));
	const char *host_home = home;
	IGNORE(path_resolve_on_host(draft->pool, home, &host_home));
	if (path_is_within(host_home, host_path))
		return OPTION_REFUSE(
		        use,
		        "%s is or holds your whole home folder; share the parts that you need with --overlay",
		        is_moved ? folder->variable : place);

	if (!place_is_settled(draft, place, host_path))
		TRY(draft_mount_add(
		        draft, (struct mount_description){MOUNT_OVERLAY, place, .host_path = host_path}));
	TRY(secrets_hide(draft, folder, host_path));
	const bool needs_variable =
	        is_moved || strcmp(draft->home, path_normalise(draft->pool, "/", home)) != 0;
	if (folder->variable && needs_variable && !draft_variable(draft, folder->variable))
		TRY(draft_variable_set(draft, folder->variable, place));
	return folder->programs
	               ? search_path_extend(draft, path_normalise(draft->pool, place, folder->programs))
	               : 0;
}

static int tool_finish(void *settings, struct draft *draft)
{
	const struct tool_settings *tools = settings;
	for (size_t i = 0; i < ARRAY_SIZE(tool_folders); i++) {
		const struct option_use *use = tools->uses[tool_folders[i].tool];
		const char *home;
		if (!use)
			continue;
		TRY(option_path(use, "~", &home));
		TRY(folder_add(draft, use, &tool_folders[i], home));
	}
	return 0;
}

static const struct option options[] = {
        {"tool", "rust|node|python|go|java",
         "overlay this toolchain and its caches from your home, without their credentials", tool_apply,
         .repeats = true},
};

const struct option_group tool_options = {"Files", options, ARRAY_SIZE(options), sizeof(struct tool_settings),
                                          .finish = tool_finish};
