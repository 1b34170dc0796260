#include "runsc-compat/spec/mounts.h"

#include <string.h>
#include <sys/stat.h>

#include "abi/mount.h"
#include "base/containers.h"
#include "base/text.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"

/* Beside the LX_MS_ flags. */
#define OPTION_COPY_UP (1ULL << 32)
/* Other runtimes apply "rro" and its like after the mount, so a later "rw" does not lift it. */
#define RECURSIVE_SHIFT 33
#define RECURSIVE(flag) ((uint64_t)(flag) << RECURSIVE_SHIFT)

struct mount_options {
	uint64_t flags;
	struct text data; /* what is left for the filesystem */
};

static const struct {
	const char *name;
	uint64_t sets;
	uint64_t clears;
} known_options[] = {
        /* A bind is always recursive, and its restrictions hold all the way down. */
        {"bind", LX_MS_BIND, 0},
        {"rbind", LX_MS_BIND, 0},
        {"ro", LX_MS_RDONLY, 0},
        {"rro", RECURSIVE(LX_MS_RDONLY), 0},
        {"rw", 0, LX_MS_RDONLY},
        {"rrw", 0, LX_MS_RDONLY | RECURSIVE(LX_MS_RDONLY)},
        {"nosuid", LX_MS_NOSUID, 0},
        {"rnosuid", RECURSIVE(LX_MS_NOSUID), 0},
        {"suid", 0, LX_MS_NOSUID},
        {"rsuid", 0, LX_MS_NOSUID | RECURSIVE(LX_MS_NOSUID)},
        {"nodev", LX_MS_NODEV, 0},
        {"rnodev", RECURSIVE(LX_MS_NODEV), 0},
        {"dev", 0, LX_MS_NODEV},
        {"rdev", 0, LX_MS_NODEV | RECURSIVE(LX_MS_NODEV)},
        {"noexec", LX_MS_NOEXEC, 0},
        {"rnoexec", RECURSIVE(LX_MS_NOEXEC), 0},
        {"exec", 0, LX_MS_NOEXEC},
        {"rexec", 0, LX_MS_NOEXEC | RECURSIVE(LX_MS_NOEXEC)},
        {"nosymfollow", LX_MS_NOSYMFOLLOW, 0},
        {"rnosymfollow", RECURSIVE(LX_MS_NOSYMFOLLOW), 0},
        {"symfollow", 0, LX_MS_NOSYMFOLLOW},
        {"rsymfollow", 0, LX_MS_NOSYMFOLLOW | RECURSIVE(LX_MS_NOSYMFOLLOW)},
        {"tmpcopyup", OPTION_COPY_UP, 0},
        {"notmpcopyup", 0, OPTION_COPY_UP},
        /* Mounts never pass between a sandbox and the host. */
        {"private", 0, 0},
        {"rprivate", 0, 0},
        {"slave", 0, 0},
        {"rslave", 0, 0},
        {"shared", LX_MS_SHARED, 0},
        {"rshared", LX_MS_SHARED, 0},
        {"unbindable", 0, 0},
        {"runbindable", 0, 0},
        /* These change only when times and data reach the disk, which the host decides. */
        {"defaults", 0, 0},
        {"async", 0, 0},
        {"sync", 0, 0},
        {"dirsync", 0, 0},
        {"atime", 0, 0},
        {"noatime", 0, 0},
        {"diratime", 0, 0},
        {"nodiratime", 0, 0},
        {"relatime", 0, 0},
        {"norelatime", 0, 0},
        {"strictatime", 0, 0},
        {"nostrictatime", 0, 0},
        {"lazytime", 0, 0},
        {"nolazytime", 0, 0},
        {"silent", 0, 0},
        {"loud", 0, 0},
        {"iversion", 0, 0},
        {"noiversion", 0, 0},
        {"ratime", 0, 0},
        {"rnoatime", 0, 0},
        {"rdiratime", 0, 0},
        {"rnodiratime", 0, 0},
        {"rrelatime", 0, 0},
        {"rnorelatime", 0, 0},
        {"rstrictatime", 0, 0},
        {"rnostrictatime", 0, 0},
};

const char *mount_option_name(size_t index)
{
	return index < ARRAY_SIZE(known_options) ? known_options[index].name : NULL;
}

static int option_read(const struct field *field, void *context)
{
	struct mount_options *options = context;
	const char *name = "";
	TRY(field_string(field, &name));
	for (size_t i = 0; mount_option_name(i); i++) {
		if (strcmp(known_options[i].name, name) == 0) {
			options->flags = (options->flags | known_options[i].sets) & ~known_options[i].clears;
			return 0;
		}
	}
	if (strcmp(name, "idmap") == 0 || strcmp(name, "ridmap") == 0 || strcmp(name, "remount") == 0)
		return FIELD_REFUSE(field, "\"%s\" is not supported", name);
	/* SELinux's labels for a new filesystem. */
	if (name[0] && !strstr(name, "context="))
		text_printf(&options->data, "%s%s", options->data.length ? "," : "", name);
	return 0;
}

static int kind_read(const struct field *field, uint64_t flags, enum mount_kind *out)
{
	static const struct {
		const char *type;
		enum mount_kind kind;
	} kinds[] = {
	        {"bind", MOUNT_SHARED},   {"tmpfs", MOUNT_TMPFS},    {"proc", MOUNT_PROC},
	        {"sysfs", MOUNT_SYS},     {"devpts", MOUNT_DEVPTS},  {"mqueue", MOUNT_MQUEUE},
	        {"cgroup", MOUNT_CGROUP}, {"cgroup2", MOUNT_CGROUP},
	};
	const struct field type_field = field_member(field, "type");
	const char *type = "";
	TRY(field_string(&type_field, &type));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(kinds[i].type, flags & LX_MS_BIND ? "bind" : type) == 0) {
			*out = kinds[i].kind;
			return 0;
		}
	}
	return FIELD_REFUSE(&type_field, "\"%s\" is not supported; mount it on the host, and bind that",
	                    type);
}

/* A filesystem's NAME=VALUE means nothing for a bind, but a word may be a restriction that was mistyped. */
static bool has_bare_word(const char *data)
{
	for (; *data; data += strspn(data, ",")) {
		const size_t length = strcspn(data, ",");
		if (!memchr(data, '=', length))
			return true;
		data += length;
	}
	return false;
}

static int data_apply(const struct field *field, const struct text *data, struct mount_description *mount)
{
	const struct field options = field_member(field, "options");
	if (data->length == 0)
		return 0;
	if (mount->kind == MOUNT_TMPFS || mount->kind == MOUNT_DEV || mount->kind == MOUNT_DEVPTS)
		mount->options = string_pool_printf(&field->document->strings, "%s", text_string(data));
	else if (mount->kind == MOUNT_PROC)
		return FIELD_REFUSE(&options, "\"%s\" is not supported for proc", text_string(data));
	else if (mount->kind == MOUNT_SHARED && has_bare_word(text_string(data)))
		return FIELD_REFUSE(&options, "has an unknown option among \"%s\"", text_string(data));
	else
		field_warn(&options, "has an option that means nothing for this type");
	return 0;
}

static int mount_read(const struct field *field, void *item)
{
	struct mount_description *mount = item;
	if (field->index + 1 >= DESCRIPTION_MAX_MOUNTS)
		return FIELD_REFUSE(field, "a container has at most %d mounts", DESCRIPTION_MAX_MOUNTS - 1);
	const char *destination = "";
	TRY(member_require(field, "destination"));
	TRY(member_string(field, "destination", &destination));
	mount->destination = path_normalise(&field->document->strings, "/", destination);
	if (strcmp(mount->destination, "/") == 0)
		return member_forbid(field, "destination", "nothing can be mounted on the root");
	TRY(member_forbid(field, "uidMappings", "make the id-mapped mount on the host, and bind that"));
	TRY(member_forbid(field, "gidMappings", "make the id-mapped mount on the host, and bind that"));

	struct mount_options options = {0};
	const int error = member_each(field, "options", option_read, &options);
	OWNED(text) data = options.data;
	TRY(error);
	options.flags |= options.flags >> RECURSIVE_SHIFT;
	TRY(kind_read(field, options.flags, &mount->kind));
	if (mount->kind == MOUNT_TMPFS && strcmp(mount->destination, "/dev") == 0)
		mount->kind = MOUNT_DEV;
	if (mount->kind == MOUNT_SHARED) {
		TRY(member_require(field, "source"));
		TRY(member_string(field, "source", &mount->host_path));
	}
	if (options.flags & LX_MS_SHARED)
		field_warn(field, "is shared, but mounts that are made inside never reach the host");

	mount->mode = S_ISVTX | ACCESSPERMS;
	mount->read_only = options.flags & LX_MS_RDONLY;
	mount->copies_up = mount->kind == MOUNT_TMPFS && (options.flags & OPTION_COPY_UP);
	mount->flags = options.flags & (LX_MS_NOSUID | LX_MS_NODEV | LX_MS_NOEXEC | LX_MS_NOSYMFOLLOW);
	TRY(data_apply(field, &data, mount));
	return text_status(&data) < 0 || field->document->strings.failed ? REFUSE("out of memory") : 0;
}

int mount_list_read(const struct field *top, struct mount_list *out)
{
	return MEMBER_LIST(top, "mounts", mount_read, out);
}
