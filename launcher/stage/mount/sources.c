#include "launcher/stage/mount/sources.h"

#include "launcher/named/registry.h"
#include "launcher/refuse.h"
#include "launcher/stage/mount/live.h"

int sources_init(struct sources *sources, const char *name, const char *mount_point)
{
	sources->mount_point = mount_point;
	if (!entry_name_is_valid(name))
		return view_new(name, mount_point, &sources->view);

	OWNED(entry) entry = ENTRY_EMPTY;
	TRY(entry_locate(&entry, name));
	const int error = entry_open(&entry);
	if (error < 0 && error != -ENOENT)
		return error;

	const char *stage = name;
	if (error == 0 && entry.has_record && entry_is_held(&entry)) {
		sources->socket_path = string_pool_printf(&sources->pool, "%s", entry.socket_path);
		stage = entry.record.stage;
	}
	if (sources->pool.failed)
		return REFUSE("out of memory");
	return stage && stage[0] ? view_new(stage, mount_point, &sources->view) : 0;
}

void sources_announce(const struct sources *sources)
{
	const char *destination = sources->view ? view_first_folder(sources->view) : NULL;
	log_line("the files are in %s%s; unmount them with fusermount3 -u %s", sources->mount_point,
	         destination ? destination : "", sources->mount_point);
}

static bool has_view(struct sources *sources)
{
	return sources->view && view_refresh(sources->view) == 0;
}

static bool asks_sandbox(struct sources *sources, const char *path)
{
	return sources->socket_path && !(has_view(sources) && view_covers(sources->view, path));
}

/* Once the sandbox has stopped, its stage is all that is left. */
static bool has_stopped(struct sources *sources, long outcome)
{
	if (outcome == -ECONNREFUSED)
		sources->socket_path = NULL;
	return !sources->socket_path;
}

int sources_examine(struct sources *sources, const char *path, struct stat *out)
{
	if (asks_sandbox(sources, path)) {
		const int error = live_examine(sources->socket_path, path, out);
		if (!has_stopped(sources, error))
			return error;
	}
	return has_view(sources) ? view_examine(sources->view, path, out) : -ENOENT;
}

int sources_list(struct sources *sources, const char *path, struct disk_names *names)
{
	if (asks_sandbox(sources, path)) {
		const int error = live_list(sources->socket_path, path, names);
		if (!has_stopped(sources, error))
			return error;
	}
	return has_view(sources) ? view_list(sources->view, path, names) : 0;
}

int sources_read_link(struct sources *sources, const char *path, char target[PATH_MAX])
{
	if (asks_sandbox(sources, path))
		TRY(live_read_link(sources->socket_path, path, target));
	else
		TRY(has_view(sources) ? view_read_link(sources->view, path, target) : -ENOENT);
	return view_confine_target(path, target);
}

int sources_open(struct sources *sources, const char *path, struct host_fd *out)
{
	if (!asks_sandbox(sources, path))
		out->number = TRY(has_view(sources) ? view_open(sources->view, path) : -ENOENT);
	return 0;
}

long sources_read(struct sources *sources, const char *path, void *buffer, size_t length, int64_t offset)
{
	return sources->socket_path && path ? live_read(sources->socket_path, path, buffer, length, offset)
	                                    : -ESTALE;
}
