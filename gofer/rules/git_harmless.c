/* Which settings a sandbox may leave in a repository of its own making. */
#include <string.h>

#include "base/containers.h"
#include "gofer/rules/git_config.h"

#define MAX_URL_BYTES 4096
#define MAX_KEYS 12

static const struct {
	const char *section;
	const char *keys[MAX_KEYS]; /* none for any */
} harmless[] = {
        {"core",
         {"repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "symlinks",
          "precomposeunicode", "autocrlf", "eol", "longpaths", "quotepath", "sparsecheckout"}},
        {"extensions", {"objectformat", "refstorage"}},
        {"user", {"name", "email"}},
        {"remote", {"url", "fetch", "tagopt", "prune"}},
        {"branch", {"remote", "merge", "rebase"}},
        {"submodule", {"active"}},
        {"init", {"defaultbranch"}},
        {"commit", {"gpgsign"}},
        {"tag", {"gpgsign"}},
        {"pull", {"rebase", "ff"}},
        {"push", {"default"}},
        {"gc", {"auto", "autodetach"}},
        {"maintenance", {"auto"}},
        {"advice", {NULL}},
        {"color", {NULL}},
};

static bool key_is_harmless(const struct git_setting *setting)
{
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++) {
		if (!git_name_is(setting->section, harmless[i].section))
			continue;
		for (size_t key = 0; key < MAX_KEYS && harmless[i].keys[key]; key++)
			if (git_name_is(setting->key, harmless[i].keys[key]))
				return true;
		return !harmless[i].keys[0];
	}
	return false;
}

/* HELPER::ADDRESS names a program. A branch's remote may be a URL too. */
static bool value_is_harmless(const struct git_setting *setting)
{
	if (!git_name_is(setting->key, "url") && !git_name_is(setting->key, "remote"))
		return true;
	char url[MAX_URL_BYTES];
	return git_value_decode(setting->value, url, sizeof url) == 0 && url[0] != '-' &&
	       !strstr(url, "::") && strncmp(url, "ext:", strlen("ext:")) != 0;
}

/* Without these bytes a line is a line, so git cannot read the text in another way than we do. */
static bool text_is_plain(struct bytes text)
{
	for (size_t i = 0; i < text.length; i++) {
		const uint8_t byte = text.data[i];
		if (byte == '\\' || (byte < ' ' && byte != '\n' && byte != '\t'))
			return false;
	}
	return true;
}

bool git_config_is_harmless(struct bytes text)
{
	if (!text_is_plain(text))
		return false;
	struct git_config_reader reader = {.rest = text};
	struct git_setting setting;
	int result;
	while ((result = git_config_next(&reader, &setting)) > 0)
		if (!key_is_harmless(&setting) || !value_is_harmless(&setting))
			return false;
	return result == 0;
}
