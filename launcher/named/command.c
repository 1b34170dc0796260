#include "launcher/named/command.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "launcher/client.h"
#include "launcher/notices.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/secret/value.h"
#include "sentry/boot/command_search.h"

int unreachable_explain(const struct entry *entry, int error)
{
	if (error != -ECONNREFUSED)
		return REFUSE("cannot use the sandbox '%s': %s", entry->name, client_error_text(error));
	if (entry_is_held(entry))
		return REFUSE("the sandbox '%s' is %s", entry->name,
		              entry->has_record ? "ending" : "still starting");
	if (entry->has_record && entry->record.last_words)
		notices_print(bytes_of_string(entry->record.last_words));
	return REFUSE("the sandbox '%s' has ended; 'sentry start %s' starts it again", entry->name,
	              entry->name);
}

static size_t strings_count(const char *const *strings)
{
	size_t count = 0;
	while (strings && strings[count])
		count++;
	return count;
}

/* A copy with room for `extra_count` more. */
static int list_replace(struct string_list *list, const char *const *strings, size_t extra_count)
{
	const size_t count = strings_count(strings);
	const char **copy = memory_array(count + extra_count + 1, sizeof *copy);
	if (!copy)
		return REFUSE("out of memory");
	memcpy(copy, strings, count * sizeof *copy);
	memory_free(list->strings);
	*list = (struct string_list){copy, count};
	return 0;
}

/* Where the variable that `variable` sets lies, or else the list's end. */
static uint32_t variable_index(struct string_list environment, const char *variable)
{
	const size_t prefix_length = strcspn(variable, "=") + 1;
	uint32_t index = 0;
	while (index < environment.count && strncmp(environment.strings[index], variable, prefix_length) != 0)
		index++;
	return index;
}

static void variable_put(struct string_list *environment, const char *variable)
{
	const uint32_t index = variable_index(*environment, variable);
	environment->strings[index] = variable;
	environment->count += index == environment->count;
}

/* The caller's value of a secret's variable is the secret itself, so the sandbox keeps its placeholder. */
static void variable_follow(struct string_pool *pool, const struct entry *entry, const char *given,
                            struct string_list *environment)
{
	const char *value = getenv(given);
	if (strchr(given, '='))
		variable_put(environment, given);
	else if (value && !strstr(entry->record.secret_variables, string_pool_printf(pool, "=%s=", given)))
		variable_put(environment, string_pool_printf(pool, "%s=%s", given, value));
}

/* `original` is the sandbox's own environment, which has the placeholders. */
static int secrets_keep_out(struct string_pool *pool, const struct entry *entry, struct string_list original,
                            struct process_description *process)
{
	for (const char *rest = entry->record.secret_variables; *rest;) {
		const int length = strcspn(rest, "=");
		const char *name = string_pool_printf(pool, "%.*s", length, rest);
		const uint32_t index = variable_index(original, string_pool_printf(pool, "%s=", name));
		if (length > 0 && index < original.count && !pool->failed)
			TRY(secret_keep_out(pool, process, name, original.strings[index] + length + 1));
		rest += length ? length : 1;
	}
	return 0;
}

static int description_adapt(struct string_pool *pool, const struct entry *entry,
                             const struct named_command *command, struct description *description)
{
	struct process_description *process = &description->process;
	const size_t variable_count = strings_count(command->variables);
	const struct string_list original = process->environment;
	SCOPED const char **original_strings = TAKE(process->environment.strings);
	TRY(list_replace(&process->arguments, command->arguments, 0));
	TRY(list_replace(&process->environment, original_strings, variable_count));
	for (size_t i = 0; i < variable_count; i++)
		variable_follow(pool, entry, command->variables[i], &process->environment);
	if (command->is_from_owner)
		TRY(secrets_keep_out(pool, entry, original, process));
	if (command->folder)
		process->working_folder = path_normalise(pool, process->working_folder, command->folder);
	process->action = command->action;
	process->file_offset = command->file_offset;
	process->file_length = command->file_length;

	description->container.mount_count = 0;
	description->limits.timeout_ns = command->timeout_ns;
	return pool->failed ? REFUSE("out of memory") : 0;
}

/* Returns the exit status. */
static int failure_explain(const struct entry *entry, const struct process_description *process,
                           struct control_message failure)
{
	const char *subject = process->arguments.strings[0];
	const char *cause = error_text(failure.error);
	if (failure.kind == CONTROL_COMMAND_FAILED && process->action != ACTION_EXECUTE) {
		log_line("cannot %s %s: %s", process->action == ACTION_READ_FILE ? "read" : "write", subject,
		         failure.error == -EINVAL ? "it is not a regular file" : cause);
	} else if (failure.kind == CONTROL_COMMAND_MISSING) {
		log_line("%s: not found in the sandbox '%s'", subject, entry->name);
		return EXIT_NOT_FOUND;
	} else if (failure.kind == CONTROL_COMMAND_FAILED && failure.error == -ENOENT) {
		log_line("%s: the loader or interpreter that it needs is not in the sandbox '%s'", subject,
		         entry->name);
		return EXIT_NOT_FOUND;
	} else if (failure.kind == CONTROL_COMMAND_FAILED) {
		log_line("%s: cannot execute: %s", subject, cause);
		return EXIT_CANNOT_EXECUTE;
	} else if (failure.kind == CONTROL_FOLDER_FAILED) {
		log_line("cannot start in %s: %s", process->working_folder, cause);
	} else if (failure.kind == CONTROL_CONTAINER_FAILED && failure.error == -EBUSY) {
		log_line("the sandbox '%s' is paused; use 'sentry resume %s'", entry->name, entry->name);
	} else if (failure.error == -EAGAIN) {
		log_line("the sandbox '%s' has as many processes as --pids allows", entry->name);
	} else {
		log_line("cannot start a process in the sandbox '%s': %s", entry->name, cause);
	}
	return EXIT_OWN_FAILURE;
}

static int command_attach(const struct entry *entry, const struct named_command *command,
                          struct command_result *result)
{
	OWNED(string_pool) pool = {0};
	SCOPED uint8_t *wire = NULL;
	OWNED(description) description = {0};
	const int error =
	        entry->has_record ? sandbox_describe(entry->socket_path, &wire, &description) : -ECONNREFUSED;
	if (error < 0)
		return unreachable_explain(entry, error);
	TRY(description_adapt(&pool, entry, command, &description));

	struct sandbox_outcome outcome;
	TRY(sandbox_attach(entry->socket_path, &description, &(struct attach_options){0}, &outcome));
	IGNORE(sandbox_show_notices(entry->socket_path));
	if (outcome.sandbox_has_ended)
		log_line("the sandbox '%s' ended while the command ran", entry->name);
	if (outcome.has_timed_out)
		log_line("timed out");
	result->has_timed_out = outcome.has_timed_out;
	result->status = outcome.failed_to_boot
	                         ? failure_explain(entry, &description.process, outcome.failure)
	                         : outcome.status;
	return 0;
}

struct command_result named_command_run(const struct entry *entry, const struct named_command *command)
{
	struct command_result result = {.status = EXIT_OWN_FAILURE};
	IGNORE(command_attach(entry, command, &result));
	return result;
}
