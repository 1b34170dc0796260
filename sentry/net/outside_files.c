/* The files through which programs learn how to reach the outside. */
#include "base/text.h"
#include "gofer/rpc/network.h"
#include "sentry/fs/overlay/overlay.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/net/outside.h"
#include "sentry/vfs/dentry.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/io.h"
#include "sentry/vfs/path.h"

#define MODE_FOLDER 0755
#define MODE_FILE 0644
#define MODE_SOCKET 0666

/* A file that is shared with the host, or lies in a folder that is, stays as it is. */
static int replace_in_etc(struct task *task, const char *name, const struct text *contents)
{
	TRY(text_status(contents));
	OWNED(path) folder = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, "/etc", WALK_FOLLOW, &folder));
	if (!filesystem_is_overlay(path_inode(&folder)->filesystem))
		return -EROFS;

	IGNORE(path_remove(task, LX_AT_FDCWD, name, 0));
	OWNED(path) path = {0};
	TRY(path_create(task, LX_AT_FDCWD, name, &(struct inode_creation){.mode = S_IFREG | MODE_FILE},
	                &path));
	OWNED(file) *file = NULL;
	TRY(path_open_resolved(task, &path, LX_O_WRONLY, &file));
	struct io io = io_over_kernel(task, contents->data, contents->length);
	return file_write(file, &io, NULL);
}

/* The host's own entries would lead programs past our resolver, to addresses that no rule names. */
static void name_our_resolver(struct task *task)
{
	const struct ip_address resolver = synthetic_address(SYNTHETIC_RESOLVER);
	OWNED(text) resolver_file = {0};
	text_printf(&resolver_file, "nameserver %s\n", ip_format(&resolver).text);
	IGNORE(replace_in_etc(task, "/etc/resolv.conf", &resolver_file));

	OWNED(text) hosts_file = {0};
	text_printf(&hosts_file, "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n");
	IGNORE(replace_in_etc(task, "/etc/hosts", &hosts_file));
}

/* Whatever exists already, such as the host's own socket in a shared folder, stays. */
static void make_socket_name(struct task *task, const char *name)
{
	for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
		OWNED(text) above = {0};
		OWNED(path) folder = {0};
		text_append(&above, (struct bytes){(const uint8_t *)name, slash - name});
		IGNORE(path_create(task, LX_AT_FDCWD, text_string(&above),
		                   &(struct inode_creation){.mode = S_IFDIR | MODE_FOLDER}, &folder));
	}
	OWNED(path) path = {0};
	IGNORE(path_create(task, LX_AT_FDCWD, name, &(struct inode_creation){.mode = S_IFSOCK | MODE_SOCKET},
	                   &path));
}

void outside_prepare_files(struct task *task)
{
	const struct network_settings *settings = kernel.net.settings;
	const uint32_t umask = task->fs->umask;
	task->fs->umask = 0;
	if (settings->mode == NETWORK_ALLOWLIST || settings->mode == NETWORK_OPEN)
		name_our_resolver(task);
	for (uint32_t i = 0; i < settings->socket_count; i++)
		make_socket_name(task, settings->sockets[i].path);
	task->fs->umask = umask;
}
