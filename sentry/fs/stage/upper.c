#include "sentry/fs/stage/upper.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/host.h"
#include "sentry/fs/stage/node.h"
#include "sentry/kernel/task.h"

#define OWN_FILE_MODE (S_IFREG | S_IRUSR | S_IWUSR)

static int mode_set(struct inode *inode, uint32_t mode)
{
	return inode->operations->set_attributes(
	        inode, &(struct attribute_change){.mask = ATTRIBUTE_MODE, .mode = mode});
}

void upper_widen(struct widening *widening, struct inode *directory)
{
	const uint32_t mode = directory->attributes.mode & LX_S_IALLUGO;
	if ((mode & S_IRWXU) != S_IRWXU && mode_set(directory, mode | S_IRWXU) == 0)
		*widening = (struct widening){directory, mode};
}

void widening_cleanup(struct widening *widening)
{
	if (widening->directory)
		IGNORE(mode_set(widening->directory, widening->mode));
}

/* The owner is one that the Gofer's filesystem need not remember. */
static struct inode_creation own_creation(const struct inode *directory, uint32_t mode)
{
	const struct inode_attributes *root = &directory->filesystem->root->attributes;
	return (struct inode_creation){.mode = mode, .user = root->user, .group = root->group};
}

static void temporary_name(struct temporary *temporary, struct inode *directory)
{
	uint64_t number;
	host_random(&number, sizeof number);
	snprintf(temporary->name, sizeof temporary->name, LAYER_TEMPORARY_PREFIX "%" PRIx64, number);
	temporary->directory = directory;
}

int temporary_create(struct temporary *temporary, struct inode *directory,
                     const struct inode_creation *creation)
{
	temporary_name(temporary, directory);
	return directory->operations->create(directory, temporary->name, creation, &temporary->inode);
}

int temporary_link(struct temporary *temporary, struct inode *directory, struct inode *inode)
{
	temporary_name(temporary, directory);
	TRY(directory->operations->link(directory, temporary->name, inode));
	temporary->inode = inode_ref(inode);
	return 0;
}

int temporary_whiteout(struct temporary *temporary, struct inode *directory)
{
	const struct inode_creation creation = own_creation(directory, LAYER_WHITEOUT_MODE);
	return temporary_create(temporary, directory, &creation);
}

int temporary_publish(struct temporary *temporary, const char *name, struct inode *replaced)
{
	/* A rename puts neither a directory in place of another kind of file, nor the reverse. */
	const bool exchanges =
	        replaced && (inode_is_directory(replaced) || inode_is_directory(temporary->inode));
	const struct renaming renaming = {
	        .old_directory = temporary->directory,
	        .old_name = temporary->name,
	        .moved = temporary->inode,
	        .new_directory = temporary->directory,
	        .new_name = name,
	        .replaced = replaced,
	        .flags = exchanges  ? LX_RENAME_EXCHANGE
	                 : replaced ? 0
	                            : LX_RENAME_NOREPLACE,
	};
	TRY(temporary->directory->operations->rename(&renaming));
	inode_unref(temporary->inode);
	temporary->inode = exchanges ? inode_ref(replaced) : NULL;
	return 0;
}

void temporary_cleanup(struct temporary *temporary)
{
	if (temporary->inode)
		IGNORE(upper_remove(temporary->directory, temporary->name, temporary->inode));
	inode_cleanup(&temporary->inode);
}

static int own_names_remove(struct inode *directory)
{
	OWNED(widening) widening = {0};
	upper_widen(&widening, directory);
	OWNED(stage_listing) listing = {0};
	TRY(layer_listing_read(directory, &listing));
	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.entries[i].name;
		OWNED(inode) *inode = NULL;
		TRY(layer_find(directory, name, &inode));
		if (inode && (layer_name_is_reserved(name) || layer_mode_is_whiteout(inode->attributes.mode)))
			TRY(directory->operations->remove(directory, name, inode));
	}
	return 0;
}

int upper_remove(struct inode *directory, const char *name, struct inode *inode)
{
	const int error = directory->operations->remove(directory, name, inode);
	if (error != -ENOTEMPTY)
		return error;
	TRY(own_names_remove(inode));
	return directory->operations->remove(directory, name, inode);
}

static int own_file_get(struct inode *directory, const char *name, struct inode **out)
{
	TRY(layer_find(directory, name, out));
	if (*out)
		return S_ISREG((*out)->attributes.mode) ? 0 : -EIO;
	OWNED(widening) widening = {0};
	upper_widen(&widening, directory);
	const struct inode_creation creation = own_creation(directory, OWN_FILE_MODE);
	return directory->operations->create(directory, name, &creation, out);
}

int upper_mark_opaque(struct inode *directory)
{
	OWNED(inode) *mark = NULL;
	return own_file_get(directory, LAYER_OPAQUE_NAME, &mark);
}

int upper_note_covered(struct inode *directory, const char *name, const struct inode *lower)
{
	uint8_t note[sizeof(uint64_t) + sizeof(uint32_t) + LX_NAME_MAX + 1];
	struct writer writer = writer_over(note, sizeof note);
	writer_u64(&writer, lower->attributes.number);
	writer_string(&writer, name);

	OWNED(inode) *notes = NULL;
	OWNED(file) *file = NULL;
	TRY(own_file_get(directory, LAYER_COVERED_NAME, &notes));
	TRY(layer_open(notes, LX_O_WRONLY, &file));
	struct io io = io_over_kernel(task_current(), note, writer.length);
	TRY(file->operations->write(file, &io, notes->attributes.size));
	return io.remaining ? -ENOSPC : 0;
}
