#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/commands/commands.h"
#include "runsc-compat/commands/template.h"
#include "runsc-compat/host/files.h"
#include "runsc-compat/lifecycle/translate.h"
#include "runsc-compat/spec/seccomp.h"

#define OLDEST_SPEC_VERSION "1.0.0"

static int spec_write(const char *path, json_object *spec)
{
	OWNED(text) text = {0};
	text_printf(&text, "%s\n", output_text(spec, true));
	OWNED(host_fd) file = {
	        host_call(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE)};
	if (file.number == -EEXIST)
		return REFUSE("File %s exists. Remove it first", path);
	const int error = file.number < 0 ? file.number
	                                  : stream_write(file.number, bytes_of_string(text_string(&text)));
	if (error < 0 && file.number >= 0)
		unlink(path);
	return error < 0 ? REFUSE("cannot write %s: %s", path, error_text(error)) : EXIT_SUCCESS;
}

int spec_command(struct invocation *invocation)
{
	const char *bundle = NULL;
	bool is_rootless = false;
	const struct flag flags[] = {
	        {"bundle", FLAG_TEXT, &bundle, "the bundle's folder (default: this one)", 'b'},
	        {"rootless", FLAG_SWITCH, &is_rootless, "for a user other than root", 0},
	        {0},
	};
	TRY(invocation_parse(invocation, flags));
	OWNED(json_object) *spec = template_new();
	if (is_rootless) {
		template_map_ids(spec, "uidMappings", 0, geteuid(), 1);
		template_map_ids(spec, "gidMappings", 0, getegid(), 1);
	}
	if (invocation->words[0]) {
		json_object *arguments = output_array(json_object_object_get(spec, "process"), "args");
		for (char **word = invocation->words; *word; word++)
			output_string(arguments, NULL, *word);
	}
	return spec_write(bundle ? string_pool_printf(&invocation->runtime->pool, "%s/" SPEC_FILE, bundle)
	                         : SPEC_FILE,
	                  spec);
}

static void linux_features_add(json_object *system)
{
	static const char *const architectures[] = {"SCMP_ARCH_X86_64"};
	output_names(system, "namespaces", namespace_names, NAMESPACE_KIND_COUNT);
	output_names(system, "capabilities", capability_names, CAPABILITY_NAME_COUNT);

	json_object *cgroup = output_object(system, "cgroup");
	output_bool(cgroup, "v1", true);
	output_bool(cgroup, "v2", true);
	output_bool(cgroup, "systemd", true);
	output_bool(cgroup, "systemdUser", true);
	output_bool(cgroup, "rdma", false);

	json_object *seccomp = output_object(system, "seccomp");
	output_bool(seccomp, "enabled", true);
	output_names(seccomp, "actions", seccomp_action_names, SECCOMP_ACTION_NAME_COUNT);
	output_names(seccomp, "operators", seccomp_operator_names, SECCOMP_OPERATOR_NAME_COUNT);
	output_names(seccomp, "archs", architectures, 1);
	output_names(seccomp, "knownFlags", seccomp_flag_names, SECCOMP_FLAG_NAME_COUNT);
	output_names(seccomp, "supportedFlags", seccomp_flag_names, SECCOMP_FLAG_NAME_COUNT);

	output_bool(output_object(system, "apparmor"), "enabled", false);
	output_bool(output_object(system, "selinux"), "enabled", false);
	output_bool(output_object(system, "intelRdt"), "enabled", false);
	output_bool(output_object(output_object(system, "mountExtensions"), "idmap"), "enabled", false);
}

int features_command(struct invocation *invocation)
{
	TRY(invocation_parse(invocation, NULL));
	OWNED(json_object) *features = output_new_object();
	output_string(features, "ociVersionMin", OLDEST_SPEC_VERSION);
	output_string(features, "ociVersionMax", SPEC_VERSION);
	output_names(features, "hooks", hook_names, HOOK_KIND_COUNT);
	json_object *options = output_array(features, "mountOptions");
	for (size_t i = 0; mount_option_name(i); i++)
		output_string(options, NULL, mount_option_name(i));
	linux_features_add(output_object(features, "linux"));
	output_string(output_object(features, "annotations"), "dev.sentry.version", SENTRY_VERSION);
	return output_print(features, true);
}
