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

/* Where a child of `parent` starts the part of its path that is its own. */
static struct path base_of(struct mount *parent, const struct path *root)
{
	return parent == root->mount ? *root : mount_root_path(parent);
}

static bool is_visible(const struct mount *mount, const struct path *root)
{
	if (mount == root->mount)
		return mount->root == root->dentry;
	struct mount *parent = mount->parent;
	return parent && (parent == root->mount || parent->is_listed) &&
	       dentry_is_below(mount->mountpoint, base_of(parent, root).dentry);
}

void mount_mark_visible(struct mount_namespace *namespace, const struct path *root)
{
	struct mount *mount;
	MOUNT_FOR_EACH(mount, namespace->root)
	mount->is_listed = is_visible(mount, root);
}

/* The parent's path is in the table already. Climbing each time would cost a stack its height squared. */
static void print_path(struct text *out, struct mount *mount, const struct path *root)
{
	struct mount *parent = mount == root->mount ? NULL : mount->parent;
	OWNED(text) inherited = {0};
	if (parent && parent != root->mount)
		text_append(&inherited, (struct bytes){bytes_of_text(out).data + parent->listed_at,
		                                       parent->listed_length});
	OWNED(text) own = {0};
	const struct path base = parent ? base_of(parent, root) : *root;
	if (parent && mount->mountpoint != base.dentry)
		path_print_name(&own, &(struct path){parent, mount->mountpoint}, &base);

	mount->listed_at = out->length;
	text_append(out, bytes_of_text(&inherited));
	print_escaped(out, text_string(&own));
	mount->listed_length = out->length - mount->listed_at;
	if (mount->listed_length == 0)
		text_printf(out, "/");
	out->failed |= inherited.failed || own.failed;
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

static void print_mounts_line(struct text *out, struct mount *mount, const struct path *root)
{
	print_source(out, mount);
	text_printf(out, " ");
	print_path(out, mount, root);
	text_printf(out, " %s", mount->filesystem->operations->name);
	print_flags(out, mount->flags | (mount_is_read_only(mount) ? LX_MS_RDONLY : 0));
	print_options(out, mount->filesystem);
	text_printf(out, " 0 0\n");
}

static void print_mountinfo_line(struct text *out, struct mount *mount, const struct path *root)
{
	struct filesystem *filesystem = mount->filesystem;
	OWNED(text) shown = {0};
	mount_print_root(&shown, mount);
	out->failed |= shown.failed;

	/* The root's parent is a mount that no one can see, as on Linux. */
	text_printf(out, "%u %u %u:%u ", mount->id, mount->parent ? mount->parent->id : 0,
	            LX_DEVICE_MAJOR(filesystem->device), LX_DEVICE_MINOR(filesystem->device));
	print_escaped(out, text_string(&shown));
	text_printf(out, "%s ", dentry_is_deleted(mount->root) ? "//deleted" : "");
	print_path(out, mount, root);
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

static void print_table(struct text *out, struct mount_namespace *namespace, const struct path *root,
                        void (*print_line)(struct text *out, struct mount *mount, const struct path *root))
{
	struct mount *top = namespace->root;
	mount_mark_visible(namespace, root);
	for (struct mount *mount = top; mount && !out->failed; mount = mount_next(mount, top))
		if (mount->is_listed)
			print_line(out, mount, root);
}

void mount_print_mounts(struct text *out, struct mount_namespace *namespace, const struct path *root)
{
	print_table(out, namespace, root, print_mounts_line);
}

void mount_print_mountinfo(struct text *out, struct mount_namespace *namespace, const struct path *root)
{
	print_table(out, namespace, root, print_mountinfo_line);
}
