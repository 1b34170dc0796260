#include "launcher/run/explain.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "launcher/host_file.h"
#include "launcher/mounts.h"
#include "launcher/paths.h"
#include "sentry/boot/command_search.h"

#define SCRIPT_LINE_MAX_BYTES 256

/* The mount that shows a host path at that same path inside, or NULL. */
static const struct mount_description *mount_showing(const struct description *description, const char *path)
{
	const struct mount_description *nearest = mount_nearest(&description->container, path);
	if (!nearest || nearest->kind == MOUNT_SYMLINK)
		return nearest;
	return mount_is_from_host(nearest) && strcmp(nearest->destination, "/") != 0 ? nearest : NULL;
}

/* The folder of a file, or the file itself if sharing that folder would be the whole host. */
static const char *part_to_share(struct string_pool *pool, const char *file)
{
	const char *folder = path_normalise(pool, file, "..");
	return strcmp(folder, "/") == 0 ? file : folder;
}

/* What --ro must name for a host file to appear, or NULL if it is shared already or does not exist. */
static const char *missing_share(struct string_pool *pool, const struct description *description,
                                 const char *file)
{
	const char *resolved;
	if (path_resolve_on_host(pool, file, &resolved) < 0)
		return NULL;
	const bool name_is_shared = mount_showing(description, file);
	const bool target_is_shared = mount_showing(description, resolved);
	if (name_is_shared)
		return target_is_shared ? NULL : part_to_share(pool, resolved);

	const char *share = part_to_share(pool, file);
	const char *resolved_share;
	if (target_is_shared || path_resolve_on_host(pool, share, &resolved_share) < 0 ||
	    path_is_within(resolved, resolved_share))
		return share;
	return string_pool_printf(pool, "%s --ro %s", share, part_to_share(pool, resolved));
}

/* The absolute path at which the host has the command, or NULL. */
static const char *command_on_host(struct string_pool *pool, const struct description *description)
{
	const char *current_folder = "/";
	IGNORE(path_resolve_on_host(pool, ".", &current_folder));

	struct command_search search;
	command_search_start(&search, description->process.arguments.strings[0],
	                     description->process.environment);
	while (command_search_next(&search)) {
		struct stat status;
		if (stat(search.path, &status) == 0 && S_ISREG(status.st_mode))
			return path_normalise(pool, current_folder, search.path);
	}
	return NULL;
}

static void missing_command_explain(struct string_pool *pool, const struct description *description)
{
	const char *command = description->process.arguments.strings[0];
	const char *file = command_on_host(pool, description);
	const char *share = file ? missing_share(pool, description, file) : NULL;
	const struct mount_description *mount = file ? mount_showing(description, file) : NULL;

	if (share)
		log_line("%s: not found in the sandbox; the host has it, so add --ro %s", command, share);
	else if (mount && mount->system)
		log_line("%s: not found in the sandbox, whose system folders show only what any user may "
		         "read; add --ro %s",
		         command, file);
	else if (strchr(command, '/'))
		log_line("%s: no such file in the sandbox; check the path, which starts from %s", command,
		         command[0] == '/' ? "the sandbox's root" : description->process.working_folder);
	else
		log_line("%s: command not found; check its name, or give its path", command);
}

/* The program that a script names after "#!", or NULL. */
static const char *interpreter_of(struct string_pool *pool, const char *file)
{
	OWNED(text) start = {0};
	if (host_file_read_path(file, SCRIPT_LINE_MAX_BYTES, &start) < 0 ||
	    strncmp(text_string(&start), "#!", 2) != 0)
		return NULL;
	const char *name = text_string(&start) + 2;
	name += strspn(name, " \t");
	return string_pool_printf(pool, "%.*s", (int)strcspn(name, " \t\n"), name);
}

static void missing_interpreter_explain(struct string_pool *pool, const struct description *description)
{
	const char *command = description->process.arguments.strings[0];
	const char *file = command_on_host(pool, description);
	const char *interpreter = file ? interpreter_of(pool, file) : NULL;
	const char *share =
	        interpreter && interpreter[0] == '/' ? missing_share(pool, description, interpreter) : NULL;

	if (share)
		log_line("%s: its interpreter, %s, is not in the sandbox; the host has it, so add --ro %s",
		         command, interpreter, share);
	else if (interpreter)
		log_line("%s: its interpreter, %s, was not found; install it, or correct the #! line",
		         command, interpreter);
	else
		log_line("%s: the loader or interpreter that it needs is not in the sandbox; share that with "
		         "--ro",
		         command);
}

static void failed_command_explain(const struct description *description, int error)
{
	const char *command = description->process.arguments.strings[0];
	const char *fix =
	        error == -EACCES    ? "; it must be a file that the sandbox's user may execute (chmod +x)"
	        : error == -ENOEXEC ? "; only 64-bit Linux programs for this processor and scripts can run"
	                            : "";
	if (error == -EACCES && description->denied_programs.count > 0)
		fix = "; it must be an executable file that --deny-exec does not match";
	log_line("%s: cannot execute: %s%s", command, error_text(error), fix);
}

static void folder_failure_explain(const char *folder, int error)
{
	if (error == -ENOENT && access(folder, F_OK) == 0)
		log_line("cannot start in %s: it is not shared; add --ro %s or --rw %s", folder, folder,
		         folder);
	else
		log_line("cannot start in %s: %s; give --workdir a folder that the sandbox's user can enter",
		         folder, error_text(error));
}

static void mount_failure_explain(const struct mount_description *mount, int error)
{
	const char *fix = "choose another destination";
	if (error == -EROFS)
		fix = "it lies in a read-only mount, so create it there first";
	else if (error == -ENOTDIR || error == -EISDIR)
		fix = "a folder mounts only on a folder, and a file only on a file";
	else if (error == -EACCES)
		fix = "check the permissions of it and of what is mounted there";
	log_line("cannot mount at %s: %s; %s", mount->destination, error_text(error), fix);
}

/* A shortage is not the fault of any path or option. */
static bool failure_is_shortage(struct control_message failure)
{
	return failure.kind != CONTROL_COMMAND_FAILED &&
	       (failure.error == -ENOMEM || failure.error == -EMFILE || failure.error == -ENFILE);
}

static void other_failure_explain(int error)
{
	log_line("the kernel cannot set the command up: %s", error_text(error));
}

void boot_failure_explain(const struct description *description, struct control_message failure)
{
	OWNED(string_pool) pool = {0};
	if (failure_is_shortage(failure)) {
		other_failure_explain(failure.error);
		return;
	}
	if (failure.kind == CONTROL_COMMAND_MISSING)
		missing_command_explain(&pool, description);
	else if (failure.kind == CONTROL_COMMAND_FAILED && failure.error == -ENOENT)
		missing_interpreter_explain(&pool, description);
	else if (failure.kind == CONTROL_COMMAND_FAILED)
		failed_command_explain(description, failure.error);
	else if (failure.kind == CONTROL_FOLDER_FAILED)
		folder_failure_explain(description->process.working_folder, failure.error);
	else if (failure.kind == CONTROL_MOUNT_FAILED && failure.subject < description->container.mount_count)
		mount_failure_explain(&description->container.mounts[failure.subject], failure.error);
	else
		other_failure_explain(failure.error);
}

int boot_failure_status(struct control_message failure)
{
	if (failure.kind == CONTROL_COMMAND_FAILED)
		return failure.error == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
	return failure.kind == CONTROL_COMMAND_MISSING && !failure_is_shortage(failure) ? EXIT_NOT_FOUND
	                                                                                : EXIT_OWN_FAILURE;
}
