#include "launcher/audit/options.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/host.h"
#include "base/log.h"
#include "base/math.h"
#include "base/text.h"
#include "launcher/audit/run_log.h"
#include "launcher/mounts.h"
#include "launcher/options/draft.h"
#include "launcher/paths.h"
#include "launcher/run/layout.h"

/* The first exec record has the whole command. */
#define MAX_COMMAND_BYTES 16384

struct audit_settings {
	const struct option_use *use;
};

static int audit_apply(void *settings, const struct option_use *use)
{
	((struct audit_settings *)settings)->use = use;
	return 0;
}

static bool file_is_standard_stream(const struct stat *file)
{
	for (int number = 0; number < STDIO_COUNT; number++) {
		struct stat stream;
		if (fstat(number, &stream) == 0 && stream.st_dev == file->st_dev &&
		    stream.st_ino == file->st_ino)
			return true;
	}
	return false;
}

static int existing_file_check(const struct option_use *use, const char *path)
{
	struct stat file;
	if (stat(use->value, &file) < 0)
		return 0;
	if (!S_ISREG(file.st_mode))
		return OPTION_REFUSE(use, "it is not a regular file; name one, and follow it with tail -f");
	if (file_is_standard_stream(&file))
		return OPTION_REFUSE(use, "it is the command's own input or output; name another file");

	char start[sizeof AUDIT_RECORD_START - 1];
	OWNED(host_fd) reader = {open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
	const ssize_t length = read(reader.number, start, sizeof start);
	if (length > 0 && memcmp(start, AUDIT_RECORD_START, length) != 0)
		return OPTION_REFUSE(use, "it exists and is not an audit log; name another file");
	return 0;
}

/* A run that was killed, or met a full disk, may have left half a line. */
static bool file_ends_mid_line(const char *path)
{
	OWNED(host_fd) reader = {open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
	char last;
	return lseek(reader.number, -1, SEEK_END) >= 0 && read(reader.number, &last, 1) == 1 && last != '\n';
}

static int log_open(const char *path)
{
	const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
	OWNED(host_fd) opened = {TRY(host_call(SYS_openat, AT_FDCWD, path, flags, S_IRUSR | S_IWUSR))};
	/* With a standard stream closed, it would take that one's place. */
	run_log_begin(TRY(host_call(SYS_fcntl, opened.number, F_DUPFD_CLOEXEC, STDIO_COUNT)));
	run_log()->ends_mid_line = file_ends_mid_line(path);
	return 0;
}

static bool folder_is_shared_writable(const struct draft *draft)
{
	const struct container_description *container = &draft->description->container;
	for (uint32_t i = 0; draft->current_folder && i < container->mount_count; i++) {
		const struct mount_description *mount = &container->mounts[i];
		if (mount_takes_writes(mount) && strcmp(mount->host_path, draft->current_folder) == 0)
			return true;
	}
	return false;
}

static int start_record(const struct draft *draft)
{
	const struct string_list *arguments = &draft->description->process.arguments;
	OWNED(text) command = {0};
	for (uint32_t i = 0; i < arguments->count; i++)
		text_append(&command, (struct bytes){(const uint8_t *)arguments->strings[i],
		                                     strlen(arguments->strings[i]) + 1});
	TRY(text_status(&command));

	struct audit_record record = audit_record_begin(run_log(), "start");
	audit_record_list(
	        &record, "command",
	        (struct bytes){(const uint8_t *)command.data, MIN(command.length, MAX_COMMAND_BYTES)});
	audit_record_text(&record, "folder", draft->current_folder);
	audit_record_flag(&record, "folder_is_writable", folder_is_shared_writable(draft));
	audit_record_text(&record, "sandbox", draft->sandbox_name);
	return audit_record_finish(&record);
}

/* A variable's value may be a credential, and a log is passed around. */
static const char *value_to_record(const struct option_use *use)
{
	const char *equals = strcmp(use->option->name, "env") == 0 ? strchr(use->value, '=') : NULL;
	return equals ? string_pool_printf(use->pool, "%.*s=", (int)(equals - use->value), use->value)
	              : use->value;
}

static int options_record(const struct draft *draft)
{
	for (uint32_t i = 0; i < draft->uses->count; i++) {
		const struct option_use *use = &draft->uses->each[i];
		struct audit_record record = audit_record_begin(run_log(), "option");
		audit_record_text(&record, "name", use->option->name);
		audit_record_text(&record, "value", value_to_record(use));
		audit_record_text(&record, "path", layout_shared_host_path(draft, use));
		TRY(audit_record_finish(&record));
	}
	return 0;
}

static int log_start(const struct draft *draft, const char *path)
{
	TRY(log_open(path));
	TRY(start_record(draft));
	return options_record(draft);
}

static int audit_finish(void *settings, struct draft *draft)
{
	const struct option_use *use = ((struct audit_settings *)settings)->use;
	if (!use)
		return 0;
	struct path_route route;
	int error = workspace_route(&draft->workspace, draft->pool, use->value, &route);
	if (error < 0)
		return OPTION_REFUSE(use, "%s; give a path that you can reach", error_text(error));
	if (route.link)
		return OPTION_REFUSE(
		        use, "%s is a symbolic link that the command could change; name the file itself",
		        route.link);
	TRY(existing_file_check(use, route.end));
	if (guard_rule_add(&draft->description->guard, GUARD_HIDE, route.end) < 0)
		return OPTION_REFUSE(use, "there are more than %d hidden and protected paths; give fewer",
		                     GUARD_MAX_RULES);

	error = draft->front_end == FRONT_END_CHECK ? 0 : log_start(draft, route.end);
	return error < 0 ? OPTION_REFUSE(use, "cannot write %s: %s", route.end, error_text(error)) : 0;
}

/* A later group may refuse the run after the log has begun. */
static void audit_cleanup(UNUSED void *settings)
{
	run_log_exit(EXIT_OWN_FAILURE);
}

static const struct option options[] = {
        {"audit", "FILE", "append a record of what the sandbox does to FILE, as JSON Lines", audit_apply,
         .is_path = true},
};

const struct option_group audit_options = {"Records",
                                           options,
                                           ARRAY_SIZE(options),
                                           sizeof(struct audit_settings),
                                           .finish = audit_finish,
                                           .cleanup = audit_cleanup};
