#include "sentry/boot/command_search.h"

#include <stdio.h>
#include <string.h>

#define PATH_PREFIX "PATH="
#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *folders_to_search(struct string_list environment)
{
	for (uint32_t i = 0; i < environment.count; i++)
		if (strncmp(environment.strings[i], PATH_PREFIX, strlen(PATH_PREFIX)) == 0)
			return environment.strings[i] + strlen(PATH_PREFIX);
	return DEFAULT_PATH;
}

void command_search_start(struct command_search *search, const char *command, struct string_list environment)
{
	search->command = command;
	search->folders = strchr(command, '/') ? "" : folders_to_search(environment);
	if (!command[0])
		search->folders = NULL;
}

bool command_search_next(struct command_search *search)
{
	while (search->folders) {
		const char *folder = search->folders;
		const size_t length = strcspn(folder, ":");
		search->folders = folder[length] ? folder + length + 1 : NULL;

		/* An empty entry is the working folder. */
		const size_t needed = snprintf(search->path, sizeof search->path, "%.*s%s%s", (int)length,
		                               folder, length ? "/" : "", search->command);
		if (needed < sizeof search->path)
			return true;
	}
	return false;
}
