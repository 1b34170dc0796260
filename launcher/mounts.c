#include "launcher/mounts.h"

#include <string.h>

#include "launcher/paths.h"

bool mount_takes_writes(const struct mount_description *mount)
{
	return (mount->kind == MOUNT_SHARED || mount->kind == MOUNT_STAGED) && !mount->read_only;
}

const struct mount_description *mount_nearest(const struct container_description *container, const char *path)
{
	for (uint32_t i = container->mount_count; i-- > 0;)
		if (path_is_within(path, container->mounts[i].destination))
			return &container->mounts[i];
	return NULL;
}

static const char *path_beneath(const char *path, const char *folder)
{
	path += strlen(folder);
	return path + strspn(path, "/");
}

static bool mount_repeats_part(const struct mount_description *inner, const struct mount_description *outer)
{
	return path_is_within(inner->host_path, outer->host_path) &&
	       path_is_within(inner->destination, outer->destination) &&
	       strcmp(path_beneath(inner->host_path, outer->host_path),
	              path_beneath(inner->destination, outer->destination)) == 0;
}

bool mount_covers_own_place(const struct mount_description *mount, const struct mount_description *mounts,
                            uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (mount_takes_writes(&mounts[i]) && mount_repeats_part(mount, &mounts[i]))
			return true;
	return strcmp(mount->host_path, mount->destination) == 0;
}
