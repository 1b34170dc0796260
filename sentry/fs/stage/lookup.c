/* Finding a name in a stage: in the upper directory, then in the lower one. */
#include "base/math.h"
#include "gofer/rpc/layer.h"
#include "sentry/fs/stage/node.h"

/* Lowers the lookup's stamp to that of this layer's answer. */
static int layer_ask(struct inode *directory, struct lookup *lookup, struct inode **out)
{
	*out = NULL;
	if (!directory)
		return 0;
	struct lookup own = {.name = lookup->name, .rest = lookup->rest};
	const int error = directory->operations->lookup(directory, &own, out);
	lookup->stamp = MIN(lookup->stamp, own.stamp);
	return error == -ENOENT ? 0 : error;
}

int layer_find(struct inode *directory, const char *name, struct inode **out)
{
	return layer_ask(directory, &(struct lookup){.name = name}, out);
}

int stage_directory_merge(struct stage_node *node, struct inode *lower)
{
	if (node->is_opaque || !inode_is_directory(lower)) {
		stage_node_set_lower(node, NULL);
		return 0;
	}
	if (node->lower == lower)
		return 0;

	OWNED(inode) *mark = NULL;
	const int error = layer_find(node->upper, LAYER_OPAQUE_NAME, &mark);
	/* One that the Gofer cannot search shows nothing, but its mode can still be changed back. */
	if (error < 0 && error != -EACCES)
		return error;
	node->is_opaque = mark != NULL;
	const bool is_new = node->inode.references == 1;
	if (is_new && !mark)
		node->inode.attributes.number = lower->attributes.number;
	stage_node_set_lower(node, mark ? NULL : lower);
	return 0;
}

static int lookup_in_layers(struct stage_node *directory, struct lookup *lookup, struct inode **out)
{
	OWNED(inode) *upper = NULL;
	OWNED(inode) *lower = NULL;
	TRY(layer_ask(directory->upper, lookup, &upper));
	if (!upper || inode_is_directory(upper))
		TRY(layer_ask(directory->lower, lookup, &lower));
	if (!upper && lower)
		return stage_mirror_get(directory, lookup->name, lower, out);

	stage_mirror_forget(directory, lookup->name);
	if (!upper || layer_mode_is_whiteout(upper->attributes.mode))
		return -ENOENT;
	OWNED(inode) *found = NULL;
	TRY(stage_node_get(stage_filesystem_of(directory), upper, &found));
	TRY(stage_directory_merge(stage_node_of(found), lower));
	*out = TAKE(found);
	return 0;
}

int stage_lookup(struct inode *directory, struct lookup *lookup, struct inode **out)
{
	struct stage_node *node = stage_node_of(directory);
	if (layer_name_is_reserved(lookup->name) || directory->attributes.links == 0)
		return -ENOENT;

	/* What one layer fetches ahead, a question to the other would drop. */
	struct lookup own = {.name = lookup->name,
	                     .rest = node->upper && node->lower ? "" : lookup->rest,
	                     .stamp = INT64_MAX};
	const int error = lookup_in_layers(node, &own, out);
	lookup->stamp = own.stamp;
	return error;
}

static bool layer_holds(struct inode *directory, const struct lookup *lookup, struct inode *cached)
{
	if (!directory)
		return !cached;
	struct lookup own = *lookup;
	return !directory->operations->revalidate ||
	       directory->operations->revalidate(directory, &own, cached);
}

bool stage_revalidate(struct inode *directory, struct lookup *lookup, struct inode *cached)
{
	const struct stage_node *parent = stage_node_of(directory);
	if (!cached)
		return layer_holds(parent->upper, lookup, NULL) && layer_holds(parent->lower, lookup, NULL);

	struct stage_node *node = stage_node_of(cached);
	if (!layer_holds(parent->upper, lookup, node->upper))
		return false;
	const bool lower_matters = !node->upper || (inode_is_directory(cached) && !node->is_opaque);
	if (lower_matters && !layer_holds(parent->lower, lookup, node->lower))
		return false;
	stage_node_update(node);
	return node->upper || node->parent;
}
