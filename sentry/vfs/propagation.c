/* Shared and slave mounts, as mount_namespaces(7) describes them. */
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/vfs/mount_tree.h"

static void set_master(struct mount *mount, struct peer_group *master)
{
	if (mount->master)
		LIST_REMOVE(mount, slave_link);
	mount->master = master;
	if (master)
		LIST_INSERT_HEAD(&master->slaves, mount, slave_link);
}

static struct peer_group *group_master(const struct peer_group *group)
{
	return LIST_FIRST(&group->members)->master;
}

static void group_join(struct mount *mount, struct peer_group *group)
{
	mount->peers = group;
	LIST_INSERT_HEAD(&group->members, mount, peer_link);
}

int propagation_make_shared(struct mount *mount)
{
	if (mount->peers)
		return 0;
	struct peer_group *group = memory_new(struct peer_group);
	if (!group)
		return -ENOMEM;
	group->id = ++kernel.vfs.last_peer_group_id;
	group_join(mount, group);
	mount->unbindable = false;
	return 0;
}

void propagation_make_slave(struct mount *mount)
{
	struct peer_group *group = TAKE(mount->peers);
	if (!group)
		return;
	LIST_REMOVE(mount, peer_link);
	if (!LIST_EMPTY(&group->members)) {
		set_master(mount, group);
		return;
	}
	while (!LIST_EMPTY(&group->slaves))
		set_master(LIST_FIRST(&group->slaves), mount->master);
	memory_free(group);
}

void propagation_make_private(struct mount *mount)
{
	propagation_make_slave(mount);
	set_master(mount, NULL);
}

void propagation_inherit(struct mount *copy, const struct mount *original, bool as_slave)
{
	set_master(copy, as_slave && original->peers ? original->peers : original->master);
	if (!as_slave && original->peers)
		group_join(copy, original->peers);
}

static void receiver_append(struct mount **last, struct mount *mount)
{
	if (mount->is_receiver)
		return;
	mount->is_receiver = true;
	(*last)->next_receiver = mount;
	*last = mount;
}

static void receivers_append_peers(struct mount **last, struct peer_group *group)
{
	struct mount *peer;
	LIST_FOREACH (peer, &group->members, peer_link)
		receiver_append(last, peer);
}

/* Chains after a shared mount all that it propagates to: masters before their slaves, and peers together. */
static void receivers_list(struct mount *origin)
{
	struct mount *last = origin;
	origin->is_receiver = true;
	receivers_append_peers(&last, origin->peers);
	for (struct mount *mount = origin; mount; mount = mount->next_receiver) {
		if (!mount->peers || mount != LIST_FIRST(&mount->peers->members))
			continue;
		struct mount *slave;
		LIST_FOREACH (slave, &mount->peers->slaves, slave_link) {
			if (slave->peers && !slave->is_receiver)
				receivers_append_peers(&last, slave->peers);
			receiver_append(&last, slave);
		}
	}
}

static struct mount *receiver_unlist(struct mount *mount)
{
	mount->is_receiver = false;
	if (mount->peers)
		mount->peers->model = NULL;
	if (mount->namespace)
		mount->namespace->pending_count = 0;
	return TAKE(mount->next_receiver);
}

static int tree_make_shared(struct mount *top)
{
	struct mount *mount;
	MOUNT_FOR_EACH(mount, top)
	TRY(propagation_make_shared(mount));
	return 0;
}

static int namespace_reserve(struct mount_namespace *namespace, struct mount *tree)
{
	struct mount *mount;
	MOUNT_FOR_EACH(mount, tree)
	namespace->pending_count += mount->namespace != namespace;
	return namespace->mount_count + namespace->pending_count > MOUNT_MAX_COUNT ? -ENOSPC : 0;
}

static int receiver_copy(struct mount *receiver, const struct mount_namespace *origin)
{
	struct peer_group *group = receiver->peers;
	const bool as_slave = !group || !group->model;
	if (as_slave) {
		for (group = receiver->master; !group->model;)
			group = group_master(group);
	}
	const bool locks = receiver->namespace->namespace.owner != origin->namespace.owner;
	const uint32_t flags = COPY_RECURSIVE | (as_slave ? COPY_AS_SLAVE : 0) | (locks ? COPY_LOCKED : 0);
	const struct path model = mount_root_path(group->model);
	TRY(mount_copy_tree(&model, flags, &receiver->received));
	receiver->received->locked = false;
	TRY(namespace_reserve(receiver->namespace, receiver->received));

	if (as_slave && receiver->peers) {
		TRY(tree_make_shared(receiver->received));
		receiver->peers->model = receiver->received;
	}
	return 0;
}

static int receivers_copy(struct mount *tree, const struct path *target)
{
	struct mount *origin = target->mount;
	origin->peers->model = tree;
	for (struct mount *receiver = origin->next_receiver; receiver; receiver = receiver->next_receiver) {
		if (receiver->namespace && dentry_is_below(target->dentry, receiver->root))
			TRY(receiver_copy(receiver, origin->namespace));
	}
	return 0;
}

/* What is mounted there already stays on top. */
static void tree_connect(struct mount *tree, const struct path *target)
{
	struct mount *present = mount_child_at(target);
	OWNED(mount) *covering = present ? mount_ref(present) : NULL;
	if (covering)
		mount_disconnect(covering);
	if (tree->parent)
		mount_disconnect(tree);
	mount_connect(tree, target);
	mount_tree_join(tree, target->mount->namespace);
	if (covering) {
		OWNED(path) top = path_ref(target);
		mount_descend(&top);
		mount_connect(covering, &top);
	}
}

int propagation_attach(struct mount *tree, const struct path *target)
{
	struct mount *origin = target->mount;
	int result = namespace_reserve(origin->namespace, tree);
	if (result == 0 && origin->peers)
		result = tree_make_shared(tree);
	if (result == 0 && origin->peers) {
		receivers_list(origin);
		result = receivers_copy(tree, target);
	}
	if (result == 0)
		tree_connect(tree, target);

	for (struct mount *receiver = origin; receiver; receiver = receiver_unlist(receiver)) {
		OWNED(mount) *received = TAKE(receiver->received);
		if (received && result == 0)
			tree_connect(received, &(struct path){receiver, target->dentry});
	}
	return result;
}

/* A group is reached if its master is. The answer is noted all the way up, so no chain is climbed twice. */
static bool group_is_reached(struct peer_group *group, uint64_t survey)
{
	const struct peer_group *known = group;
	while (known && known->survey != survey)
		known = group_master(known);
	const bool is_reached = known && known->is_reached;
	for (; group != known; group = group_master(group)) {
		group->survey = survey;
		group->is_reached = is_reached;
	}
	return is_reached;
}

/*
 * Lists the counterparts of all doomed mounts on one name that are locked, or of those that are not. Asking
 * each doomed mount's peers in turn would cost a stack its height squared.
 */
static void counterparts_list(const struct dentry *name, bool of_locked, struct mount **counterparts)
{
	const uint64_t survey = ++kernel.vfs.last_mount_survey;
	for (struct mount *mount = mount_first_on(name); mount; mount = mount_next_on(mount)) {
		if (mount->fate != FATE_DOOMED || mount->locked != of_locked || !mount->parent->peers)
			continue;
		mount->fate = FATE_SURVEYED;
		mount->parent->peers->survey = survey;
		mount->parent->peers->is_reached = true;
	}
	for (struct mount *mount = mount_first_on(name); mount; mount = mount_next_on(mount)) {
		/* Locked mounts go only along with their parents, or what they hide would show. */
		if (mount->fate != FATE_NONE || (of_locked && mount->locked))
			continue;
		const struct mount *parent = mount->parent;
		if (!group_is_reached(parent->peers ? parent->peers : parent->master, survey))
			continue;
		mount->fate = FATE_COUNTERPART;
		mount->next_counterpart = *counterparts;
		*counterparts = mount_ref(mount);
	}
}

/* The first mount in the counterpart that keeps it in place, or NULL. */
static struct mount *counterpart_find_holder(struct mount *counterpart)
{
	struct mount *mount;
	MOUNT_FOR_EACH(mount, counterpart)
	{
		if (mount->fate == FATE_HELD || (mount->fate != FATE_COUNTERPART && !mount->locked))
			break;
	}
	return mount;
}

static void counterpart_detach(struct mount *counterpart)
{
	struct mount *holder = counterpart_find_holder(counterpart);
	if (!holder)
		mount_tree_remove(counterpart, false);
	for (struct mount *mount = holder; mount && mount != counterpart->parent; mount = mount->parent)
		if (mount->fate == FATE_COUNTERPART)
			mount->fate = FATE_HELD;
}

void propagation_detach(struct mount *doomed)
{
	struct mount *counterparts = NULL, *mount;
	for (mount = doomed; mount; mount = mount->next_doomed)
		mount->fate = FATE_DOOMED;
	for (mount = doomed; mount; mount = mount->next_doomed)
		if (mount->fate == FATE_DOOMED && mount->parent && mount->parent->peers)
			counterparts_list(mount->mountpoint, mount->locked, &counterparts);

	/* One that has no namespace has gone along with another. */
	for (mount = counterparts; mount; mount = mount->next_counterpart)
		if (mount->namespace)
			counterpart_detach(mount);

	while ((mount = counterparts)) {
		counterparts = mount->next_counterpart;
		mount->fate = FATE_NONE;
		mount_unref(mount);
	}
	for (mount = doomed; mount; mount = mount->next_doomed)
		mount->fate = FATE_NONE;
}
