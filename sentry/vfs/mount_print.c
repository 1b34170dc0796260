/* The tables of mounts in /proc. */
#include <string.h>

#include "sentry/vfs/mount_tree.h"

/* What would end a field or a line is written in octal. */
static void print_escaped(struct text *out, const char *string)
{
	while (*string) {
		const size_t length = strcspn(string, " \t\n\\");
		text_append(out, (struct bytes){(const uint8_t *)string, length});
		string += length;
		if (*string)
			text_printf(out, "\\%03o", *string++);
	}
}

static void print_path(struct text *out, const struct path *path, const struct path *root)
{
	OWNED(text) name = {0};
	path_print_name(&name, path, root);
	print_escaped(out, text_string(&name));
	out->failed |= name.failed;
}

void mount_print_root(struct text *out, const struct mount *mount)
{
	struct mount whole = {.root = mount->filesystem->root_dentry};
	path_print_name(out, &(struct path){&whole, mount->root}, &(struct path){&whole, whole.root});
}

static void print_flags(struct text *out, uint32_t flags)
{
	static const struct {
		uint32_t flag;
		const char *name;
	} names[] = {
	        {LX_MS_NOSUID, "nosuid"},           {LX_MS_NODEV, "nodev"},
	        {LX_MS_NOEXEC, "noexec"},           {LX_MS_NOATIME, "noatime"},
	        {LX_MS_NODIRATIME, "nodiratime"},   {LX_MS_RELATIME, "relatime"},
	        {LX_MS_NOSYMFOLLOW, "nosymfollow"},
	};
	text_printf(out, " %s", flags & LX_MS_RDONLY ? "ro" : "rw");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (flags & names[i].flag)
			text_printf(out, ",%s", names[i].name);
	}
}

static void print_options(struct text *out, struct filesystem *filesystem)
{
	if (filesystem->operations->show_options)
		filesystem->operations->show_options(filesystem, out);
}

static void print_source(struct text *out, const struct mount *mount)
{
	print_escaped(out, mount->source[0] ? mount->source : "none");
}

void mount_print_mounts(struct text *out, struct mount_namespace *namespace, const struct path *root)
{
	struct mount *mount;
	MOUNT_FOR_EACH(mount, namespace->root)
	{
		const struct path path = mount_root_path(mount);
		if (!path_is_below(&path, root))
			continue;
		print_source(out, mount);
		text_printf(out, " ");
		print_path(out, &path, root);
		text_printf(out, " %s", mount->filesystem->operations->name);
		print_flags(out, mount->flags | (mount_is_read_only(mount) ? LX_MS_RDONLY : 0));
		print_options(out, mount->filesystem);
		text_printf(out, " 0 0\n");
	}
}

static void print_mountinfo_line(struct text *out, const struct path *path, const struct path *root)
{
	const struct mount *mount = path->mount;
	struct filesystem *filesystem = mount->filesystem;
	OWNED(text) shown = {0};
	mount_print_root(&shown, mount);
	out->failed |= shown.failed;

	/* The root's parent is a mount that no one can see, as on Linux. */
	text_printf(out, "%u %u %u:%u ", mount->id, mount->parent ? mount->parent->id : 0,
	            LX_DEVICE_MAJOR(filesystem->device), LX_DEVICE_MINOR(filesystem->device));
	print_escaped(out, text_string(&shown));
	text_printf(out, "%s ", dentry_is_deleted(mount->root) ? "//deleted" : "");
	print_path(out, path, root);
	print_flags(out, mount->flags);
	if (mount->peers)
		text_printf(out, " shared:%u", mount->peers->id);
	if (mount->master)
		text_printf(out, " master:%u", mount->master->id);
	text_printf(out, "%s - %s ", mount->unbindable ? " unbindable" : "", filesystem->operations->name);
	print_source(out, mount);
	print_flags(out, filesystem->read_only ? LX_MS_RDONLY : 0);
	print_options(out, filesystem);
	text_printf(out, "\n");
}

void mount_print_mountinfo(struct text *out, struct mount_namespace *namespace, const struct path *root)
{
	struct mount *mount;
	MOUNT_FOR_EACH(mount, namespace->root)
	{
		const struct path path = mount_root_path(mount);
		if (path_is_below(&path, root))
			print_mountinfo_line(out, &path, root);
	}
}
