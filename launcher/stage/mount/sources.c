#include "launcher/stage/mount/sources.h"

#include <string.h>

#include "base/log.h"
#include "base/memory.h"

int sources_init(struct sources *sources, const char *name, const char *mount_point)
{
	sources->mount_point = mount_point;
	return view_new(name, mount_point, &sources->view);
}

void sources_announce(const struct sources *sources)
{
	const char *destination = sources->view ? view_first_folder(sources->view) : NULL;
	log_line("the files are in %s%s; unmount them with fusermount3 -u %s", sources->mount_point,
	         destination ? destination : "", sources->mount_point);
}

int sources_examine(struct sources *sources, const char *path, struct stat *out)
{
	TRY(view_refresh(sources->view));
	return view_examine(sources->view, path, out);
}

int sources_list(struct sources *sources, const char *path, struct disk_names *names)
{
	TRY(view_refresh(sources->view));
	return view_list(sources->view, path, names);
}

int sources_read_link(struct sources *sources, const char *path, char target[PATH_MAX])
{
	TRY(view_read_link(sources->view, path, target));
	return view_confine_target(path, target);
}

int sources_open(struct sources *sources, const char *path, struct host_fd *out)
{
	out->number = TRY(view_open(sources->view, path));
	return 0;
}

long sources_read(struct sources *sources UNUSED, const char *path UNUSED, void *buffer UNUSED,
                  size_t length UNUSED, int64_t offset UNUSED)
{
	return -EBADF;
}
