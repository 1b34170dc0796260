#include "runsc-compat/state/record.h"

#include <string.h>

#include "launcher/paths.h"
#include "runsc-compat/cli/output.h"

static int cgroup_read_record(const struct field *top, struct cgroup *cgroup)
{
	const struct field field = field_member(top, "cgroups");
	struct pair_list folders = {0};
	TRY(member_pairs(top, "cgroups", &folders));
	if (folders.count > CGROUP_MAX_FOLDERS)
		return FIELD_REFUSE(&field, "has more than %d members", CGROUP_MAX_FOLDERS);
	for (; cgroup->folder_count < folders.count; cgroup->folder_count++) {
		const struct pair folder = folders.items[cgroup->folder_count];
		if (!path_is_within(folder.value, CGROUP_TOP))
			return FIELD_REFUSE(&field, "%s is not a cgroup", folder.value);
		cgroup->folders[cgroup->folder_count] = folder;
	}
	TRY(member_string(top, "unit", &cgroup->unit));
	return member_bool(top, "unitIsUsers", &cgroup->unit_is_users);
}

int record_read(struct document *document, struct record *out)
{
	const struct field top = field_top(document);
	uint32_t version = 0;
	TRY(member_require(&top, "version"));
	TRY(member_u32(&top, "version", &version));
	if (version > RECORD_VERSION) {
		field_explain(&top,
		              "has version %u, and this runtime reads only version %d; use the runtime that "
		              "made it",
		              version, RECORD_VERSION);
		return RECORD_TOO_NEW;
	}

	struct record record = {.bundle = "",
	                        .root_path = "",
	                        .created = "",
	                        .boot_id = "",
	                        .sandbox_id = "",
	                        .network_rules = ""};
	uint32_t pid = 0;
	TRY(member_string(&top, "bundle", &record.bundle));
	TRY(member_string(&top, "rootfs", &record.root_path));
	TRY(member_string(&top, "created", &record.created));
	TRY(member_string(&top, "bootId", &record.boot_id));
	TRY(member_bool(&top, "complete", &record.is_complete));
	TRY(member_u32(&top, "pid", &pid));
	TRY(member_u64(&top, "startTicks", &record.stand_in.start_ticks));
	TRY(member_string(&top, "sandbox", &record.sandbox_id));
	TRY(member_string(&top, "networkRules", &record.network_rules));
	TRY(member_bool(&top, "pod", &record.is_pod));
	TRY(cgroup_read_record(&top, &record.cgroup));
	record.stand_in.id = pid;
	*out = record;
	return 0;
}

void record_write(const struct record *record, json_object *object)
{
	output_unsigned(object, "version", RECORD_VERSION);
	output_string(object, "bundle", record->bundle);
	output_string(object, "rootfs", record->root_path);
	output_string(object, "created", record->created);
	output_string(object, "bootId", record->boot_id);
	output_bool(object, "complete", record->is_complete);
	output_signed(object, "pid", record->stand_in.id);
	output_unsigned(object, "startTicks", record->stand_in.start_ticks);
	output_string(object, "sandbox", record->sandbox_id);
	output_string(object, "networkRules", record->network_rules);
	output_bool(object, "pod", record->is_pod);

	json_object *folders = output_object(object, "cgroups");
	for (uint32_t i = 0; i < record->cgroup.folder_count; i++)
		output_string(folders, record->cgroup.folders[i].key, record->cgroup.folders[i].value);
	if (record->cgroup.unit) {
		output_string(object, "unit", record->cgroup.unit);
		output_bool(object, "unitIsUsers", record->cgroup.unit_is_users);
	}
}
