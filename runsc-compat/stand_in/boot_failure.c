#include "runsc-compat/stand_in/boot_failure.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"

#define CAUSE_MAX_BYTES 128
#define PREFIX "unable to start container process: "

static const char *string_at(struct string_list list, uint32_t index)
{
	return index < list.count ? list.strings[index] : "?";
}

static void mount_explain(const struct container_description *container, uint32_t index, const char *cause)
{
	const struct mount_description *mount =
	        &container->mounts[index < container->mount_count ? index : 0];
	if (container->mount_count == 0)
		log_line(PREFIX "%s", cause);
	else if (mount->options)
		log_line(PREFIX "error mounting \"%s\" with the options \"%s\": %s", mount->destination,
		         mount->options, cause);
	else
		log_line(PREFIX "error mounting \"%s\": %s", mount->destination, cause);
}

static void command_explain(const char *command, struct control_message failure, const char *cause)
{
	if (failure.kind == CONTROL_COMMAND_FAILED)
		log_line(PREFIX "exec: \"%s\": %s", command, cause);
	else if (strchr(command, '/'))
		log_line(PREFIX "exec: \"%s\": stat %s: no such file or directory", command, command);
	else
		log_line(PREFIX "exec: \"%s\": executable file not found in $PATH", command);
}

static void container_explain(int error, const char *cause)
{
	log_line("%s", error == -ENOENT  ? "cannot exec in a stopped container"
	               : error == -EBUSY ? "cannot exec in a paused container"
	                                 : cause);
}

void boot_failure_report(const struct description *description, struct control_message failure)
{
	const struct container_description *container = &description->container;
	const uint32_t index = failure.subject;
	/* Engines choose an exit status by Go's wording of an errno, which is in lower case. */
	char cause[CAUSE_MAX_BYTES];
	snprintf(cause, sizeof cause, "%s", error_text(failure.error));
	cause[0] = tolower((unsigned char)cause[0]);

	switch (failure.kind) {
	case CONTROL_MOUNT_FAILED:
		mount_explain(container, index, cause);
		break;
	case CONTROL_DEVICE_FAILED:
		log_line(PREFIX "error making the device \"%s\": %s",
		         index < container->device_count ? container->devices[index].path : "?", cause);
		break;
	case CONTROL_SYSCTL_FAILED:
		log_line(PREFIX "linux.sysctl: cannot set \"%s\" in a sandbox: %s",
		         string_at(container->sysctls, index), cause);
		break;
	case CONTROL_READ_ONLY_FAILED:
		log_line(PREFIX "linux.readonlyPaths: \"%s\": %s",
		         string_at(container->read_only_paths, index), cause);
		break;
	case CONTROL_MASK_FAILED:
		log_line(PREFIX "linux.maskedPaths: \"%s\": %s", string_at(container->masked_paths, index),
		         cause);
		break;
	case CONTROL_CONTAINER_FAILED:
		container_explain(failure.error, cause);
		break;
	case CONTROL_USER_FAILED:
		log_line(PREFIX "cannot apply process.user and process.capabilities: %s", cause);
		break;
	case CONTROL_SECCOMP_FAILED:
		log_line(PREFIX "cannot apply linux.seccomp: %s", cause);
		break;
	case CONTROL_FOLDER_FAILED:
		log_line(PREFIX "chdir to cwd (\"%s\") set in config.json failed: %s",
		         description->process.working_folder, cause);
		break;
	case CONTROL_COMMAND_MISSING:
	case CONTROL_COMMAND_FAILED:
		command_explain(string_at(description->process.arguments, 0), failure, cause);
		break;
	default:
		log_line(PREFIX "%s", cause);
	}
}
