#include "runsc-compat/spec/spec.h"

#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "runsc-compat/spec/labels.h"

#define DEVICE_MODE 0666

const char *const namespace_names[NAMESPACE_KIND_COUNT] = {
        "cgroup", "ipc", "mount", "network", "pid", "time", "user", "uts",
};

static int namespace_read(const struct field *field, void *context)
{
	struct spec *spec = context;
	const int kind = TRY(member_choice(field, "type", namespace_names, NAMESPACE_KIND_COUNT));
	struct namespace_spec *namespace = &spec->namespaces[kind];
	if (namespace->is_listed)
		return FIELD_REFUSE(field, "the %s namespace is listed twice", namespace_names[kind]);
	namespace->is_listed = true;
	if (!member_is_set(field, "path"))
		return 0;
	if (kind == NAMESPACE_MOUNT)
		return member_forbid(field, "path", "a sandbox cannot join a mount namespace");
	return member_absolute_path(field, "path", &namespace->path);
}

static int id_range_read(const struct field *field, void *item)
{
	struct id_range *range = item;
	TRY(member_u32(field, "containerID", &range->container_id));
	TRY(member_u32(field, "hostID", &range->host_id));
	TRY(member_u32(field, "size", &range->size));
	if (range->size == 0)
		return FIELD_REFUSE(field, "size must be at least 1");
	if (field->index >= ID_MAP_MAX_RANGES)
		return FIELD_REFUSE(field, "Linux allows only %d ranges", ID_MAP_MAX_RANGES);
	return 0;
}

static bool id_map_contains(const struct id_map *map, uint32_t id)
{
	for (uint32_t i = 0; i < map->count; i++)
		if (id >= map->items[i].container_id && id - map->items[i].container_id < map->items[i].size)
			return true;
	return false;
}

static int id_map_read(const struct field *system, const char *key, const struct namespace_spec *users,
                       uint32_t process_id, struct id_map *map)
{
	const struct field field = field_member(system, key);
	TRY(MEMBER_LIST(system, key, id_range_read, map));
	if (map->count && !users->is_listed)
		return FIELD_REFUSE(&field, "needs a user namespace in linux.namespaces");
	if (namespace_is_new(users) && !id_map_contains(map, 0))
		return FIELD_REFUSE(&field, "must map the container's id 0");
	if (namespace_is_new(users) && !id_map_contains(map, process_id))
		return FIELD_REFUSE(&field, "does not map the id %u of process.user", process_id);
	return 0;
}

static int device_read(const struct field *field, void *item)
{
	static const char *const type_names[] = {"c", "u", "b", "p"};
	static const uint32_t types[] = {S_IFCHR, S_IFCHR, S_IFBLK, S_IFIFO};
	struct device_description *device = item;
	uint32_t mode = DEVICE_MODE;
	TRY(member_absolute_path(field, "path", &device->path));
	const int type = TRY(member_choice(field, "type", type_names, ARRAY_SIZE(types)));
	TRY(member_u32(field, "major", &device->major));
	TRY(member_u32(field, "minor", &device->minor));
	TRY(member_u32(field, "fileMode", &mode));
	TRY(member_u32(field, "uid", &device->user_id));
	TRY(member_u32(field, "gid", &device->group_id));
	device->mode = types[type] | (mode & ACCESSPERMS);
	if (field->index >= CONTAINER_MAX_DEVICES)
		return FIELD_REFUSE(field, "a container has at most %d devices", CONTAINER_MAX_DEVICES);
	return 0;
}

static int sysctls_read(const struct field *system, struct spec *spec)
{
	const struct field field = field_member(system, "sysctl");
	TRY(member_pairs(system, "sysctl", &spec->sysctls));
	for (uint32_t i = 0; i < spec->sysctls.count; i++) {
		const char *key = spec->sysctls.items[i].key;
		if (!key[0] || strchr("./", key[0]) || strchr(key, '=') || strstr(key, "..") ||
		    strstr(key, "//"))
			return FIELD_REFUSE(&field, "\"%s\" is not the name of a sysctl", key);
		if (sysctl_is_network(key) && !spec->namespaces[NAMESPACE_NETWORK].is_listed)
			return FIELD_REFUSE(&field, "\"%s\" is not allowed in the host's network namespace",
			                    key);
	}
	return 0;
}

static int path_check(const struct field *field, UNUSED void *context)
{
	const char *path = "";
	TRY(field_string(field, &path));
	return path[0] == '/' ? 0 : FIELD_REFUSE(field, "must be an absolute path, not \"%s\"", path);
}

static int paths_read(const struct field *system, const char *key, struct string_list *paths)
{
	TRY(member_each(system, key, path_check, NULL));
	return member_strings(system, key, paths);
}

/* What a sandbox lacks. Whatever would have restricted the workload is an error, and the rest a warning. */
static int lacking_check(const struct field *system)
{
	TRY(member_forbid(system, "intelRdt", "cache and memory bandwidth cannot be limited"));
	TRY(member_forbid(system, "netDevices", "move the devices into the network namespace beforehand"));
	member_ignore(system, "timeOffsets");
	member_ignore(system, "memoryPolicy");

	struct field personality;
	const char *domain = "LINUX";
	TRY(member_object(system, "personality", &personality));
	TRY(member_string(&personality, "domain", &domain));
	if (strcmp(domain, "LINUX") != 0)
		return member_forbid(&personality, "domain", "only LINUX is");

	static const char *const propagations[] = {"private", "rprivate", "slave",      "rslave",
	                                           "shared",  "rshared",  "unbindable", "runbindable"};
	if (member_is_set(system, "rootfsPropagation"))
		TRY(member_choice(system, "rootfsPropagation", propagations, ARRAY_SIZE(propagations)));
	return label_note(system, "mountLabel");
}

static int linux_read(const struct field *top, struct spec *spec)
{
	struct field system;
	TRY(member_object(top, "linux", &system));
	TRY(member_each_object(&system, "namespaces", namespace_read, spec));
	const struct namespace_spec *users = &spec->namespaces[NAMESPACE_USER];
	const struct process_description *process = &spec->process.description;
	TRY(id_map_read(&system, "uidMappings", users, process->user_id, &spec->user_map));
	TRY(id_map_read(&system, "gidMappings", users, process->group_id, &spec->group_map));
	TRY(MEMBER_LIST(&system, "devices", device_read, &spec->devices));
	TRY(sysctls_read(&system, spec));
	TRY(paths_read(&system, "maskedPaths", &spec->masked_paths));
	TRY(paths_read(&system, "readonlyPaths", &spec->read_only_paths));
	TRY(member_string(&system, "cgroupsPath", &spec->cgroups_path));

	struct field resources;
	TRY(member_object(&system, "resources", &resources));
	TRY(resources_read(&resources, &spec->resources));
	return lacking_check(&system);
}

static int name_read(const struct field *top, const char *key, const char **out)
{
	const struct field field = field_member(top, key);
	const char *name = "";
	TRY(field_string(&field, &name));
	if (strlen(name) > HOSTNAME_MAX_BYTES)
		return FIELD_REFUSE(&field, "is longer than %d bytes", HOSTNAME_MAX_BYTES);
	*out = name[0] ? name : NULL;
	return 0;
}

static int version_check(const struct field *top)
{
	const struct field field = field_member(top, "ociVersion");
	const char *version = "";
	TRY(field_string(&field, &version));
	if (version[0] && strncmp(version, "1.", 2) != 0)
		return FIELD_REFUSE(&field, "version %s is not supported; only 1.x is", version);
	return 0;
}

int spec_read_hooks(struct document *document, struct hook_list hooks[HOOK_KIND_COUNT])
{
	const struct field top = field_top(document);
	struct field field;
	TRY(member_object(&top, "hooks", &field));
	return hooks_read(&field, hooks);
}

int spec_read_annotations(struct document *document, struct pair_list *out)
{
	const struct field top = field_top(document);
	return member_pairs(&top, "annotations", out);
}

int spec_read(struct document *document, struct spec *out)
{
	const struct field top = field_top(document);
	struct spec spec = {.cgroups_path = ""};
	TRY(version_check(&top));

	struct field root;
	TRY(member_require(&top, "root"));
	TRY(member_object(&top, "root", &root));
	TRY(member_require(&root, "path"));
	TRY(member_string(&root, "path", &spec.root_path));
	TRY(member_bool(&root, "readonly", &spec.root_is_read_only));

	struct field process;
	TRY(member_require(&top, "process"));
	TRY(member_object(&top, "process", &process));
	TRY(process_spec_read(&process, &spec.process));

	TRY(name_read(&top, "hostname", &spec.hostname));
	TRY(name_read(&top, "domainname", &spec.domainname));
	TRY(mount_list_read(&top, &spec.mounts));
	TRY(spec_read_hooks(document, spec.hooks));
	TRY(spec_read_annotations(document, &spec.annotations));
	TRY(linux_read(&top, &spec));
	*out = spec;
	return 0;
}
