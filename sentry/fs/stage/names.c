/* Adding, removing and moving the names of a stage. */
#include "sentry/fs/stage/node.h"
#include "sentry/fs/stage/upper.h"

/* What the two layers have under one name. Either may be NULL. */
struct place {
	struct stage_node *directory;
	const char *name;
	struct inode *upper;
	struct inode *lower;
};

static void place_cleanup(struct place *place)
{
	inode_cleanup(&place->upper);
	inode_cleanup(&place->lower);
	if (place->directory)
		stage_node_update(place->directory);
}

/* Copies the directory up. */
static int place_find(struct place *place, struct inode *directory, const char *name)
{
	if (layer_name_is_reserved(name))
		return -EPERM;
	place->directory = stage_node_of(directory);
	place->name = name;
	TRY(stage_copy_up(place->directory, INT64_MAX));
	TRY(layer_find(place->directory->upper, name, &place->upper));
	return layer_find(place->directory->lower, name, &place->lower);
}

static bool place_is_whited_out(const struct place *place)
{
	return place->upper && layer_mode_is_whiteout(place->upper->attributes.mode);
}

static int place_find_vacant(struct place *place, struct inode *directory, const char *name)
{
	TRY(place_find(place, directory, name));
	return (place->upper || place->lower) && !place_is_whited_out(place) ? -EEXIST : 0;
}

/* Before `upper` gets the name. */
static int place_prepare(const struct place *place, struct inode *upper)
{
	if (!place->lower)
		return 0;
	if (!place->upper || place_is_whited_out(place))
		TRY(upper_note_covered(place->directory->upper, place->name, place->lower));
	return inode_is_directory(upper) ? upper_mark_opaque(upper) : 0;
}

static int whiteout_replace(const struct place *place, struct temporary *temporary)
{
	TRY(place_prepare(place, temporary->inode));
	return temporary_publish(temporary, place->name, place->upper);
}

static int upper_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                        struct inode **out)
{
	OWNED(place) place = {0};
	TRY(place_find_vacant(&place, directory, name));
	struct inode *parent = place.directory->upper;
	if (!place.upper)
		return parent->operations->create(parent, name, creation, out);

	OWNED(temporary) temporary = {0};
	TRY(temporary_create(&temporary, parent, creation));
	OWNED(inode) *made = inode_ref(temporary.inode);
	TRY(whiteout_replace(&place, &temporary));
	*out = TAKE(made);
	return 0;
}

int stage_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                 struct inode **out)
{
	struct stage_node *parent = stage_node_of(directory);
	struct stage_filesystem *stage = stage_filesystem_of(parent);
	if (layer_mode_is_whiteout(creation->mode & ~(S_ISUID | S_ISGID)))
		return -EPERM;

	OWNED(inode) *upper = NULL;
	if (name) {
		TRY(upper_create(directory, name, creation, &upper));
	} else {
		TRY(stage_copy_up(parent, INT64_MAX));
		TRY(parent->upper->operations->create(parent->upper, NULL, creation, &upper));
	}
	/* The host reuses the numbers of files that are gone. */
	stage_number_drop(stage, upper->attributes.number);
	return stage_node_get(stage, upper, out);
}

int stage_link(struct inode *directory, const char *name, struct inode *inode)
{
	struct stage_node *node = stage_node_of(inode);
	OWNED(place) place = {0};
	OWNED(temporary) temporary = {0};
	TRY(place_find_vacant(&place, directory, name));
	TRY(stage_copy_up(node, INT64_MAX));
	struct inode *parent = place.directory->upper;
	if (place.upper) {
		TRY(temporary_link(&temporary, parent, node->upper));
		TRY(whiteout_replace(&place, &temporary));
	} else {
		TRY(parent->operations->link(parent, name, node->upper));
	}
	stage_node_update(node);
	return 0;
}

static int check_empty(struct stage_node *node)
{
	if (!inode_is_directory(&node->inode))
		return 0;
	OWNED(stage_listing) listing = {0};
	const int error = stage_listing_read(node, &listing);
	/* The host can tell without listing it. */
	if (error == -EACCES && !node->lower)
		return 0;
	TRY(error);
	return listing.count ? -ENOTEMPTY : 0;
}

int stage_remove(struct inode *directory, const char *name, struct inode *inode)
{
	struct stage_node *node = stage_node_of(inode);
	OWNED(place) place = {0};
	TRY(check_empty(node));
	TRY(place_find(&place, directory, name));
	if (place.upper != node->upper || (!place.upper && !place.lower))
		return -ENOENT;

	if (place.lower) {
		OWNED(temporary) whiteout = {0};
		TRY(temporary_whiteout(&whiteout, place.directory->upper));
		TRY(temporary_publish(&whiteout, name, place.upper));
	} else {
		TRY(upper_remove(place.directory->upper, name, place.upper));
	}
	stage_mirror_forget(place.directory, name);
	stage_node_set_lower(node, node->upper ? NULL : node->lower);
	return 0;
}

static int upper_rename(const struct place *from, const struct place *to, uint32_t flags)
{
	const struct renaming renaming = {from->directory->upper,
	                                  from->name,
	                                  from->upper,
	                                  to->directory->upper,
	                                  to->name,
	                                  to->upper,
	                                  flags};
	return renaming.old_directory->operations->rename(&renaming);
}

/* A kill between the two steps leaves the host's file under the old name, and so loses nothing. */
static int upper_move(const struct place *from, const struct place *to)
{
	struct inode *directory = from->directory->upper;
	OWNED(temporary) whiteout = {0};
	if (from->lower)
		TRY(temporary_whiteout(&whiteout, directory));

	const bool exchanges = inode_is_directory(from->upper) && to->upper;
	TRY(upper_rename(from, to, exchanges ? LX_RENAME_EXCHANGE : 0));
	if (from->lower)
		return temporary_publish(&whiteout, from->name, exchanges ? to->upper : NULL);
	if (exchanges)
		IGNORE(upper_remove(directory, from->name, to->upper));
	return 0;
}

int stage_rename(const struct renaming *renaming)
{
	struct stage_node *moved = stage_node_of(renaming->moved);
	struct stage_node *replaced = renaming->replaced ? stage_node_of(renaming->replaced) : NULL;
	const bool exchanges = renaming->flags & LX_RENAME_EXCHANGE;
	if (layer_name_is_reserved(renaming->new_name))
		return -EPERM;
	if (replaced)
		TRY(exchanges ? stage_copy_up_whole(replaced) : check_empty(replaced));
	TRY(stage_copy_up_whole(moved));
	if (!exchanges && inode_is_directory(renaming->replaced))
		TRY(stage_remove(renaming->new_directory, renaming->new_name, renaming->replaced));

	OWNED(place) from = {0};
	OWNED(place) to = {0};
	TRY(place_find(&from, renaming->old_directory, renaming->old_name));
	TRY(place_find(&to, renaming->new_directory, renaming->new_name));
	if (from.upper != moved->upper || (exchanges && !to.upper))
		return -ENOENT;
	if (!exchanges && inode_is_directory(from.upper) && to.upper && !place_is_whited_out(&to))
		return -EEXIST;
	TRY(place_prepare(&to, from.upper));
	if (exchanges)
		TRY(place_prepare(&from, to.upper));
	TRY(exchanges ? upper_rename(&from, &to, LX_RENAME_EXCHANGE) : upper_move(&from, &to));

	stage_mirror_forget(to.directory, to.name);
	stage_node_update(moved);
	if (replaced)
		stage_node_update(replaced);
	return 0;
}
