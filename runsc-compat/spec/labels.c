#include "runsc-compat/spec/labels.h"

#include <fnmatch.h>

#include "runsc-compat/cli/report.h"

bool labels_are_ignored;

static int label_check(const struct field *field, const char *label, const char *const *defaults)
{
	if (!label[0])
		return 0;
	bool is_accepted = labels_are_ignored;
	for (; *defaults; defaults++)
		is_accepted |= fnmatch(*defaults, label, 0) == 0;
	if (!is_accepted)
		return FIELD_REFUSE(
		        field,
		        "\"%s\" cannot be enforced inside a sandbox; remove it, or give the runtime "
		        "--ignore-labels",
		        label);
	report(LEVEL_DEBUG, "the label %s is not applied: the sandbox takes its place", label);
	return 0;
}

int apparmor_profile_check(const struct field *field, const char *profile)
{
	static const char *const defaults[] = {
	        "unconfined",
	        "docker-default",
	        "nerdctl-default",
	        "cri-containerd.apparmor.d",
	        "containers-default-*",
	        "crio-default*",
	        NULL,
	};
	return label_check(field, profile, defaults);
}

int selinux_label_check(const struct field *field, const char *label)
{
	static const char *const defaults[] = {
	        "*:*:container_t:*", "*:*:container_init_t:*", "*:*:container_kvm_t:*",
	        "*:*:spc_t:*",       "*:*:svirt_lxc_net_t:*",  NULL,
	};
	return label_check(field, label, defaults);
}

int label_note(const struct field *object, const char *key)
{
	const char *label = "";
	TRY(member_string(object, key, &label));
	if (label[0])
		report(LEVEL_DEBUG, "%s is not applied: a sandbox makes no mount on the host", key);
	return 0;
}
