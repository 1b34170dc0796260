/* Mounting a FUSE filesystem. The options are the workload's text. */
#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/fuse/device.h"
#include "sentry/fs/fuse/fuse.h"
#include "sentry/fs/fuse/node.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/options.h"

#define MIN_READ_BYTES 4096
#define OCTAL 8
#define DECIMAL 10

enum option {
	OPTION_FD,
	OPTION_ROOT_MODE,
	OPTION_USER,
	OPTION_GROUP,
	OPTION_MAX_READ,
	OPTION_ALLOW_OTHER,
	OPTION_DEFAULT_PERMISSIONS,
	OPTION_COUNT,
};

static const struct option_syntax {
	const char *name;
	unsigned base; /* 0 if it takes no value */
	bool required;
} syntaxes[OPTION_COUNT] = {
        [OPTION_FD] = {"fd=", DECIMAL, true},
        [OPTION_ROOT_MODE] = {"rootmode=", OCTAL, true},
        [OPTION_USER] = {"user_id=", DECIMAL, true},
        [OPTION_GROUP] = {"group_id=", DECIMAL, true},
        [OPTION_MAX_READ] = {"max_read=", DECIMAL, false},
        [OPTION_ALLOW_OTHER] = {"allow_other", 0, false},
        [OPTION_DEFAULT_PERMISSIONS] = {"default_permissions", 0, false},
};

struct options {
	bool given[OPTION_COUNT];
	uint32_t values[OPTION_COUNT];
};

const struct inode_operations fuse_inode_operations = {
        .release = fuse_node_release,
        .refresh = fuse_refresh,
        .permission = fuse_permission,
        .set_attributes = fuse_set_attributes,
        .open = fuse_open,
        .lookup = fuse_lookup,
        .revalidate = fuse_revalidate,
        .create = fuse_create,
        .link = fuse_link,
        .remove = fuse_remove,
        .rename = fuse_rename,
        .read_link = fuse_read_link,
        .get_xattr = fuse_get_xattr,
        .set_xattr = fuse_set_xattr,
        .list_xattrs = fuse_list_xattrs,
};

static int option_parse(struct bytes option, struct options *options)
{
	for (size_t i = 0; i < OPTION_COUNT; i++) {
		const struct option_syntax *syntax = &syntaxes[i];
		if (syntax->base ? option_take(&option, syntax->name) : option_is(option, syntax->name)) {
			options->given[i] = true;
			return syntax->base ? option_value_parse(option, syntax->base, &options->values[i])
			                    : 0;
		}
	}
	return option_take(&option, "subtype=") ? 0 : -EINVAL;
}

static int options_parse(const char *text, struct options *options)
{
	for (struct bytes option; option_next(&text, &option);)
		TRY(option_parse(option, options));
	for (size_t i = 0; i < OPTION_COUNT; i++)
		if (syntaxes[i].required && !options->given[i])
			return -EINVAL;
	return S_ISDIR(options->values[OPTION_ROOT_MODE]) || S_ISREG(options->values[OPTION_ROOT_MODE])
	               ? 0
	               : -EINVAL;
}

static struct fuse_filesystem *state_of(struct filesystem *filesystem)
{
	return CONTAINER_OF(filesystem, struct fuse_filesystem, filesystem);
}

static void filesystem_abort(struct filesystem *filesystem)
{
	fuse_connection_end(state_of(filesystem)->connection);
}

static void filesystem_release(struct filesystem *filesystem)
{
	filesystem_abort(filesystem);
	fuse_connection_unref(state_of(filesystem)->connection);
	memory_free(state_of(filesystem));
}

static int filesystem_statfs(struct filesystem *filesystem, struct lx_statfs *out)
{
	/* Whoever is not admitted sees an empty one, as `df` expects. */
	if (!fuse_admits(state_of(filesystem), task_current()->cred))
		return 0;
	const struct fuse_message message = {.opcode = LX_FUSE_STATFS, .node_id = LX_FUSE_ROOT_ID};
	struct lx_fuse_statfs_out reply;
	TRY(fuse_call_exact(state_of(filesystem)->connection, &message, &reply, sizeof reply));
	out->block_size = reply.block_size;
	out->fragment_size = reply.fragment_size ? reply.fragment_size : reply.block_size;
	out->blocks = reply.blocks;
	out->free_blocks = reply.free_blocks;
	out->available_blocks = reply.available_blocks;
	out->inodes = reply.inodes;
	out->free_inodes = reply.free_inodes;
	out->name_max = MIN(reply.name_max, LX_NAME_MAX);
	return 0;
}

static void filesystem_show_options(struct filesystem *filesystem, struct text *out)
{
	const struct fuse_filesystem *state = state_of(filesystem);
	const struct user_namespace *namespace = state->connection->user_namespace;
	text_printf(out, ",user_id=%u,group_id=%u%s%s", id_from_kernel(namespace, ID_USER, state->user),
	            id_from_kernel(namespace, ID_GROUP, state->group),
	            state->default_permissions ? ",default_permissions" : "",
	            state->allow_other ? ",allow_other" : "");
}

static const struct filesystem_operations filesystem_operations = {
        .name = "fuse",
        .magic = LX_FUSE_SUPER_MAGIC,
        .release = filesystem_release,
        .statfs = filesystem_statfs,
        .show_options = filesystem_show_options,
        .abort = filesystem_abort,
};

static int settings_apply(struct fuse_filesystem *state, const struct cred *cred,
                          const struct options *options)
{
	TRY(cred_map_user(cred, options->values[OPTION_USER], &state->user));
	TRY(cred_map_group(cred, options->values[OPTION_GROUP], &state->group));
	state->allow_other = options->given[OPTION_ALLOW_OTHER];
	state->default_permissions = options->given[OPTION_DEFAULT_PERMISSIONS];
	state->max_read = FUSE_MAX_TRANSFER_BYTES;
	if (options->given[OPTION_MAX_READ])
		state->max_read = MIN(state->max_read, MAX(options->values[OPTION_MAX_READ], MIN_READ_BYTES));
	return 0;
}

static int filesystem_mount(struct task *task, const char *text, struct filesystem **out)
{
	struct options options = {0};
	TRY(options_parse(text, &options));
	const struct file *device = fd_table_peek(task->fds, MIN(options.values[OPTION_FD], INT32_MAX));
	struct fuse_connection *connection = device ? fuse_device_connection(device) : NULL;
	/* Otherwise a privileged mount could be talked into serving another namespace's server. */
	if (!connection || connection->state != CONNECTION_UNMOUNTED ||
	    device->cred->user_namespace != task->cred->user_namespace)
		return -EINVAL;

	SCOPED struct fuse_filesystem *blank = memory_new(struct fuse_filesystem);
	if (!blank)
		return -ENOMEM;
	TRY(settings_apply(blank, task->cred, &options));
	struct fuse_filesystem *state = TAKE(blank);
	filesystem_init(&state->filesystem, &filesystem_operations);
	OWNED(filesystem) *filesystem = &state->filesystem;
	state->connection = fuse_connection_ref(connection);
	connection->user_namespace = user_namespace_ref(task->cred->user_namespace);

	const uint32_t root_mode = options.values[OPTION_ROOT_MODE] & (S_IFMT | LX_S_IALLUGO);
	TRY(fuse_node_new(state, LX_FUSE_ROOT_ID, root_mode, &filesystem->root));
	TRY(fuse_connection_start(connection));
	*out = TAKE(filesystem);
	return 0;
}

const struct filesystem_type fuse_filesystem_type = {.name = "fuse", .mount = filesystem_mount};
