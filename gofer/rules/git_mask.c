/* Which parts of git's settings are credentials. */
#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "gofer/rules/git_config.h"

#define SCHEME_END "://"
#define SSH_SCHEME "ssh"

static bool key_ends_with(struct bytes key, const char *ending)
{
	const size_t length = strlen(ending);
	return key.length >= length &&
	       git_name_is((struct bytes){key.data + key.length - length, length}, ending);
}

static bool setting_is_credential(const struct git_setting *setting)
{
	static const char *const endings[] = {"extraheader", "pass", "password", "token", "secret", "apikey"};
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (key_ends_with(setting->key, endings[i]))
			return true;
	/* A helper may be a script that echoes the password. */
	return git_name_is(setting->section, "credential");
}

static bool settings_blank(uint8_t *text, size_t length)
{
	bool found = false;
	struct git_config_reader reader = {.rest = {text, length}};
	struct git_setting setting;
	for (int result; (result = git_config_next(&reader, &setting)) != 0;) {
		if (result < 0 || !setting_is_credential(&setting))
			continue;
		const size_t start = setting.key.data - text;
		const size_t end = setting.value.data + setting.value.length - text;
		memset(text + start, ' ', end - start);
		found = true;
	}
	return found;
}

/*
 * The length of "USER:PASSWORD@" at the start of `rest`, or 0. A user alone may be a token, but not for ssh.
 */
static size_t user_length(struct bytes rest, bool is_ssh)
{
	size_t length = 0;
	for (size_t i = 0; i < rest.length && !isspace(rest.data[i]) && rest.data[i] != '/'; i++)
		if (rest.data[i] == '@')
			length = i + 1;
	return is_ssh && !memchr(rest.data, ':', length) ? 0 : length;
}

static bool text_ends_with(const uint8_t *text, size_t length, const char *ending)
{
	return length >= strlen(ending) &&
	       memcmp(text + length - strlen(ending), ending, strlen(ending)) == 0;
}

/* In values, subsections and comments alike. */
static bool users_remove(uint8_t *text, size_t length)
{
	size_t kept = 0;
	for (size_t i = 0; i < length;) {
		text[kept++] = text[i++];
		if (text_ends_with(text, kept, SCHEME_END))
			i += user_length((struct bytes){text + i, length - i},
			                 text_ends_with(text, kept, SSH_SCHEME SCHEME_END));
	}
	memset(text + kept, '\n', length - kept);
	return kept < length;
}

bool git_config_mask(uint8_t *text, size_t length)
{
	const bool had_settings = settings_blank(text, length);
	return users_remove(text, length) || had_settings;
}
