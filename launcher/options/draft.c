#include "launcher/options/draft.h"

#include <string.h>

#include "base/memory.h"
#include "launcher/mounts.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"

static struct mount_description *mount_find(const struct description *description, const char *destination)
{
	for (uint32_t i = 0; i < description->container.mount_count; i++)
		if (strcmp(description->container.mounts[i].destination, destination) == 0)
			return &description->container.mounts[i];
	return NULL;
}

int draft_mount_add(struct draft *draft, struct mount_description mount)
{
	struct description *description = draft->description;
	struct mount_description *place = mount_find(description, mount.destination);
	if (!place) {
		if (description->container.mount_count == DESCRIPTION_MAX_MOUNTS)
			return REFUSE("more than %d mounts in all; share a folder above them instead",
			              DESCRIPTION_MAX_MOUNTS);
		struct mount_description *end =
		        &description->container.mounts[description->container.mount_count++];
		place = description->container.mounts;
		while (place < end && !path_is_within(place->destination, mount.destination))
			place++;
		memmove(place + 1, place, (end - place) * sizeof *place);
	}
	*place = mount;
	return 0;
}

static const struct mount_description *mount_holding(const struct description *description,
                                                     const char *host_path, bool only_writable)
{
	for (uint32_t i = description->container.mount_count; i-- > 0;) {
		const struct mount_description *mount = &description->container.mounts[i];
		if (mount_is_from_host(mount) && (mount_takes_writes(mount) || !only_writable) &&
		    path_is_within(host_path, mount->host_path))
			return mount;
	}
	return NULL;
}

const struct mount_description *draft_mount_showing(const struct draft *draft, const char *host_path)
{
	return mount_holding(draft->description, host_path, false);
}

const struct mount_description *draft_mount_writing(const struct draft *draft, const char *host_path)
{
	return mount_holding(draft->description, host_path, true);
}

int draft_hide(struct draft *draft, const char *host_path)
{
	if (draft->hidden_path_count == DRAFT_MAX_HIDDEN_PATHS)
		return REFUSE("cannot hide %s: there are more than %d files to hide", host_path,
		              DRAFT_MAX_HIDDEN_PATHS);
	draft->hidden_paths[draft->hidden_path_count++] = host_path;
	return 0;
}

/* The count, if there is no such variable. */
static uint32_t variable_position(const struct string_list *list, const char *name)
{
	const size_t length = strlen(name);
	for (uint32_t i = 0; i < list->count; i++)
		if (strncmp(list->strings[i], name, length) == 0 && list->strings[i][length] == '=')
			return i;
	return list->count;
}

const char *draft_variable(const struct draft *draft, const char *name)
{
	const struct string_list *list = &draft->description->process.environment;
	const uint32_t position = variable_position(list, name);
	return position < list->count ? list->strings[position] + strlen(name) + 1 : NULL;
}

int draft_variable_set(struct draft *draft, const char *name, const char *value)
{
	struct string_list *list = &draft->description->process.environment;
	const uint32_t position = variable_position(list, name);
	if (position == list->count) {
		const char **grown = memory_resize(list->strings, (list->count + 2) * sizeof *grown);
		if (!grown)
			return REFUSE("out of memory");
		list->strings = grown;
		list->strings[++list->count] = NULL;
	}
	list->strings[position] = string_pool_printf(draft->pool, "%s=%s", name, value);
	return draft->pool->failed ? REFUSE("out of memory") : 0;
}
