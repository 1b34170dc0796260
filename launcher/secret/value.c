#include "launcher/secret/value.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "base/math.h"
#include "launcher/host_file.h"
#include "launcher/refuse.h"

#define PLACEHOLDER_PREFIX "sentry"
#define PLACEHOLDER_MIN_BYTES 20
/* A shorter value could be part of an unrelated word by chance. */
#define RECOGNISABLE_MIN_BYTES 8
#define VALUE_RULE "must be one line of at most 16 KiB, with no space at either end"

/* As long as the value if it can be, so that swapping one for the other leaves a body's length as it is. */
static const char *placeholder_make(struct string_pool *pool, size_t value_length)
{
	/* As many as divide 256, so that all are equally likely. */
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz234567";
	uint8_t random[SECRET_VALUE_MAX_BYTES];
	const size_t length = MAX(value_length, PLACEHOLDER_MIN_BYTES) - strlen(PLACEHOLDER_PREFIX);
	host_random(random, length);
	for (size_t i = 0; i < length; i++)
		random[i] = alphabet[random[i] % strlen(alphabet)];
	return string_pool_printf(pool, PLACEHOLDER_PREFIX "%.*s", (int)length, (const char *)random);
}

/* As after `--secret $TOKEN@host`. */
static bool name_may_be_value(const char *name)
{
	for (char **variable = environ; *variable; variable++) {
		const char *equals = strchr(*variable, '=');
		if (equals && strcmp(equals + 1, name) == 0)
			return true;
	}
	return strpbrk(name, "0123456789") && strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
}

static int variable_read(const struct option_use *use, struct secret *secret)
{
	secret->value = getenv(secret->name);
	if (!secret->value && name_may_be_value(secret->name))
		return OPTION_REFUSE(
		        use,
		        "what precedes the @ is not a variable that is set; give its name, not its value");
	if (!secret->value || !secret->value[0])
		return OPTION_REFUSE(use, "the variable %s is %s; export it, or add ,file=PATH", secret->name,
		                     secret->value ? "empty" : "not set");
	if (!secret_value_is_valid(bytes_of_string(secret->value)))
		return OPTION_REFUSE(use, "the value of %s " VALUE_RULE, secret->name);
	return 0;
}

static int file_read(const struct option_use *use, struct secret *secret)
{
	struct stat status;
	if (stat(secret->path, &status) < 0)
		return OPTION_REFUSE(use, "%s: %s; give a file that you can read", secret->path,
		                     error_text(-errno));
	if (!S_ISREG(status.st_mode))
		return OPTION_REFUSE(use, "%s is not a regular file; give one, or use a variable",
		                     secret->path);
	if (status.st_nlink > 1)
		return OPTION_REFUSE(use, "%s has other hard links, which the command might read; use a copy",
		                     secret->path);

	OWNED(text) contents = {0};
	const int error = host_file_read_path(secret->path, 2 * SECRET_VALUE_MAX_BYTES, &contents);
	if (error < 0)
		return OPTION_REFUSE(use, "%s: %s; give a file that you can read", secret->path,
		                     error_text(error));
	const struct bytes value = secret_value_of_file(bytes_of_text(&contents));
	if (!secret_value_is_valid(value))
		return OPTION_REFUSE(use, "the value in %s " VALUE_RULE, secret->path);
	secret->value = string_pool_printf(use->pool, "%.*s", (int)value.length, (const char *)value.data);
	return 0;
}

/*
 * The path is followed again at each use, so that a link can be pointed at a new value. That is safe only if
 * the command can neither change a link on the way nor see where it leads.
 */
static int file_guard(struct draft *draft, const struct option_use *use, struct secret *secret)
{
	TRY(workspace_path_check(&draft->workspace, use, secret->path));
	struct path_route route;
	const int error = workspace_route(&draft->workspace, draft->pool, secret->path, &route);
	if (error < 0)
		return OPTION_REFUSE(use, "%s: %s; give a file that you can read", secret->path,
		                     error_text(error));

	if (draft_mount_showing(draft, route.end)) {
		struct stat status;
		if (lstat(secret->path, &status) == 0 && S_ISLNK(status.st_mode))
			return OPTION_REFUSE(
			        use,
			        "%s is a link to %s, in a shared folder, where its next target could not be "
			        "hidden; name the file itself, or move it",
			        secret->path, route.end);
		secret->path = route.end;
		return draft_hide(draft, route.end);
	}
	if (route.link || secret->path[0] != '/')
		secret->path = route.end;
	return 0;
}

/* NULL if the value is not in `text`. */
static const char *value_find(const char *text, const char *value)
{
	if (strlen(value) >= RECOGNISABLE_MIN_BYTES)
		return strstr(text, value);
	return strcmp(text, value) == 0 ? text : NULL;
}

/* The caller may have the same value under a second name, or within a URL, and pass that on. */
static void environment_scrub(struct string_pool *pool, struct string_list *environment,
                              const struct secret *secret)
{
	for (uint32_t i = 0; i < environment->count; i++) {
		const char **variable = &environment->strings[i];
		size_t done = strcspn(*variable, "=") + 1;
		for (const char *found;
		     done < strlen(*variable) && (found = value_find(*variable + done, secret->value));) {
			const int offset = found - *variable;
			*variable = string_pool_printf(pool, "%.*s%s%s", offset, *variable,
			                               secret->placeholder, found + strlen(secret->value));
			done = offset + strlen(secret->placeholder);
		}
	}
}

static int process_scrub(struct string_pool *pool, struct process_description *process,
                         const struct secret *secret)
{
	for (uint32_t i = 0; i < process->arguments.count; i++)
		if (value_find(process->arguments.strings[i], secret->value))
			return REFUSE("the command's arguments hold the value of %s; let a shell inside "
			              "expand it, as in sh -c '... $%s'",
			              secret->name, secret->name);
	environment_scrub(pool, &process->environment, secret);
	return pool->failed ? REFUSE("out of memory") : 0;
}

int secret_keep_out(struct string_pool *pool, struct process_description *process, const char *name,
                    const char *placeholder)
{
	const struct secret secret = {name, placeholder, .value = getenv(name)};
	return secret.value && secret.value[0] ? process_scrub(pool, process, &secret) : 0;
}

int secret_value_take(struct draft *draft, const struct option_use *use, struct secret *secret)
{
	if (secret->path[0]) {
		TRY(file_guard(draft, use, secret));
		TRY(file_read(use, secret));
	} else {
		TRY(variable_read(use, secret));
	}
	secret->placeholder = placeholder_make(draft->pool, strlen(secret->value));

	TRY(process_scrub(draft->pool, &draft->description->process, secret));
	return draft_variable_set(draft, secret->name, secret->placeholder);
}
