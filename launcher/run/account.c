#include "launcher/run/account.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/root_file.h"

#define ACCOUNT_FILE_MAX_BYTES (16 << 20)

/* Lines of /etc/group have the first three. */
enum {
	FIELD_NAME,
	FIELD_PASSWORD,
	FIELD_ID,
	FIELD_GROUP_ID,
	FIELD_COMMENT,
	FIELD_HOME,
	FIELD_COUNT
};

struct entry {
	const char *fields[FIELD_COUNT];
};

/* The largest 32-bit value is no id: to Linux it means "unchanged". */
static bool id_parse(const char *text, uint32_t *out)
{
	uint64_t id = 0;
	for (const char *digit = text; *digit; digit++) {
		if (*digit < '0' || *digit > '9')
			return false;
		id = id * 10 + (*digit - '0');
		if (id >= UINT32_MAX)
			return false;
	}
	if (text[0])
		*out = id;
	return text[0];
}

/* Finds the line whose name or id is `key`. */
static bool entry_find(struct string_pool *pool, const char *root, const char *path, const char *key,
                       struct entry *out)
{
	OWNED(text) contents = {0};
	if (root_file_read(root, path, ACCOUNT_FILE_MAX_BYTES, &contents) < 0)
		return false;

	uint32_t id;
	const unsigned key_field = id_parse(key, &id) ? FIELD_ID : FIELD_NAME;
	for (char *rest = contents.data; rest;) {
		char *line = strsep(&rest, "\n");
		struct entry entry;
		for (unsigned i = 0; i < FIELD_COUNT; i++)
			entry.fields[i] = line ? strsep(&line, ":") : "";
		if (strcmp(entry.fields[key_field], key) != 0 || !id_parse(entry.fields[FIELD_ID], &id))
			continue;
		for (unsigned i = 0; i < FIELD_COUNT; i++)
			out->fields[i] = string_pool_printf(pool, "%s", entry.fields[i]);
		return true;
	}
	return false;
}

static bool user_find(struct string_pool *pool, const char *root, const char *key, struct account *out)
{
	struct entry entry;
	struct account account;
	if (!entry_find(pool, root, "/etc/passwd", key, &entry) ||
	    !id_parse(entry.fields[FIELD_ID], &account.user_id) ||
	    !id_parse(entry.fields[FIELD_GROUP_ID], &account.group_id))
		return false;
	account.name = entry.fields[FIELD_NAME];
	account.home = entry.fields[FIELD_HOME];
	*out = account;
	return true;
}

struct account account_of_caller(struct string_pool *pool)
{
	struct account account = {.user_id = geteuid()};
	user_find(pool, "/", string_pool_printf(pool, "%u", account.user_id), &account);
	account.group_id = getegid();
	return account;
}

static int user_parse(const struct option_use *use, const char *root, const char *user, struct account *out)
{
	uint32_t id;
	if (user[0] && user_find(use->pool, root, user, out))
		return 0;
	if (strcmp(user, "root") == 0)
		*out = (struct account){.name = "root", .home = "/root"};
	else if (id_parse(user, &id))
		*out = (struct account){.user_id = id, .group_id = id};
	else
		return OPTION_REFUSE(use,
		                     "there is no user '%s' in the sandbox's /etc/passwd; "
		                     "give a name from it, or a number below %u",
		                     user, UINT32_MAX);
	return 0;
}

static int group_parse(const struct option_use *use, const char *root, const char *group, uint32_t *out)
{
	struct entry entry;
	if (id_parse(group, out) || (group[0] && entry_find(use->pool, root, "/etc/group", group, &entry) &&
	                             id_parse(entry.fields[FIELD_ID], out)))
		return 0;
	return OPTION_REFUSE(use,
	                     "there is no group '%s' in the sandbox's /etc/group; "
	                     "give a name from it, or a number below %u",
	                     group, UINT32_MAX);
}

int account_parse(const struct option_use *use, const char *root, struct account *out)
{
	const char *text = use->value;
	const size_t user_length = strcspn(text, ":");
	struct account account;
	TRY(user_parse(use, root, string_pool_printf(use->pool, "%.*s", (int)user_length, text), &account));
	if (text[user_length])
		TRY(group_parse(use, root, text + user_length + 1, &account.group_id));
	*out = account;
	return 0;
}

const char *account_home_of(struct string_pool *pool, const char *user_name)
{
	struct account account;
	return user_find(pool, "/", user_name, &account) && account.home[0] == '/' ? account.home : NULL;
}

const char *account_home_of_caller(struct string_pool *pool)
{
	const char *home = getenv("HOME");
	return home && home[0] == '/' ? home
	                              : account_home_of(pool, string_pool_printf(pool, "%u", geteuid()));
}
