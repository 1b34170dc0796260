#include "gofer/fs/record.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "gofer/fs/node.h"
#include "gofer/rpc/layer.h"

/* A root's path, a path within it, and a name. */
#define MAX_PATH_BYTES (2 * PATH_MAX + GOFER_MAX_NAME_BYTES + 2)

/* The change that the present request has recorded. */
static struct {
	const char *action;
	char path[MAX_PATH_BYTES];
} pending;

/* The host keeps it true across renames. Under detached mounts it starts at the root. */
static int descriptor_path_read(int fd, char path[PATH_MAX])
{
	const long length = TRY(host_call(SYS_readlinkat, AT_FDCWD, fd_name_of(fd).text, path, PATH_MAX));
	if (length == PATH_MAX)
		return -ENAMETOOLONG;
	path[length == 1 ? 0 : length] = '\0';
	return 0;
}

static int path_find(const struct server *server, const struct node *node, const char *name,
                     char path[MAX_PATH_BYTES])
{
	char top[PATH_MAX];
	char own[PATH_MAX];
	TRY(descriptor_path_read(server->nodes[node->root].fd, top));
	TRY(descriptor_path_read(node->fd, own));
	const size_t length = strlen(top);
	const bool is_within = strncmp(own, top, length) == 0 && (own[length] == '/' || !own[length]);
	const char *root = server->roots[node->root].path;
	snprintf(path, MAX_PATH_BYTES, "%s%s%s%s", is_within && root[1] ? root : "",
	         is_within ? own + length : own, name ? "/" : "", name ? name : "");
	return 0;
}

static bool path_is_layer_internal(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && layer_name_is_reserved(slash + 1);
}

/* A staged folder's own root comes just before its layer's. */
static bool host_has_directory(const struct server *server, uint32_t layer, const char *path)
{
	const char *top = server->roots[layer].path;
	struct gofer_attributes attributes;
	return layer > 0 && strcmp(server->roots[layer - 1].path, top) == 0 && strlen(path) > strlen(top) &&
	       attributes_read(server, server->nodes[layer - 1].fd, path + strlen(top) + 1, &attributes) ==
	               0 &&
	       S_ISDIR(attributes.mode);
}

/* The copy of one of the host's folders changes nothing. */
static const char *arrival_action(const struct server *server, const struct change *change, const char *path)
{
	struct gofer_attributes file;
	if (attributes_read(server, change->source->fd, change->source_name ? change->source_name : "",
	                    &file) < 0)
		return "write";
	if (S_ISDIR(file.mode))
		return host_has_directory(server, change->node->root, path) ? NULL : "mkdir";
	return layer_mode_is_whiteout(file.mode) ? "remove" : "write";
}

/*
 * What the change of a layer means for the staged folder. A file comes and goes by way of a reserved name.
 * Returns NULL if it means nothing.
 */
static const char *layer_action(const struct server *server, const struct change *change, char *path,
                                char *source)
{
	if (path_is_layer_internal(path)) {
		if (!source[0] || path_is_layer_internal(source))
			return NULL;
		memcpy(path, source, strlen(source) + 1);
		source[0] = '\0';
		return "remove";
	}
	if (!change->source || !path_is_layer_internal(source))
		return change->action;
	source[0] = '\0';
	return arrival_action(server, change, path);
}

int record_change(struct server *server, const struct change *change)
{
	if (!audit_is_on(&server->log))
		return 0;
	char source[MAX_PATH_BYTES] = "";
	TRY(path_find(server, change->node, change->name, pending.path));
	if (change->source)
		TRY(path_find(server, change->source, change->source_name, source));
	const bool is_staged = server->roots[change->node->root].is_layer;
	const char *action = is_staged ? layer_action(server, change, pending.path, source) : change->action;
	if (!action)
		return 0;

	struct audit_record record = audit_record_begin(&server->log, "file");
	audit_record_text(&record, "action", action);
	audit_record_text(&record, "path", pending.path);
	audit_record_text(&record, "from", source[0] ? source : NULL);
	audit_record_text(&record, "target", change->target);
	if (is_staged)
		audit_record_flag(&record, "staged", true);
	TRY(audit_record_finish(&record));
	pending.action = action;
	return 0;
}

void record_outcome(struct server *server, int error)
{
	const char *action = TAKE(pending.action);
	if (!action || error >= 0)
		return;
	struct audit_record record = audit_record_begin(&server->log, "failure");
	audit_record_text(&record, "action", action);
	audit_record_text(&record, "path", pending.path);
	audit_record_text(&record, "error", error_text(error));
	IGNORE(audit_record_finish(&record));
}

int record_use(struct server *server, const struct node *node)
{
	struct root *root = &server->roots[node->root];
	if (!audit_is_on(&server->log) || root->is_in_use || root->is_layer || node->access == GOFER_PUBLIC)
		return 0;
	struct audit_record record = audit_record_begin(&server->log, "use");
	audit_record_text(&record, "path", root->path);
	TRY(audit_record_finish(&record));
	root->is_in_use = true;
	return 0;
}

void record_denial(struct server *server, const char *action, const struct node *node, const char *name,
                   const char *reason)
{
	if (!audit_is_on(&server->log))
		return;
	char path[MAX_PATH_BYTES];
	if (path_find(server, node, name, path) < 0)
		snprintf(path, sizeof path, "%s/.../%s", server->roots[node->root].path, name ? name : "");
	audit_denial(&server->log, action, path, reason);
}
