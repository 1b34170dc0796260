#include "sentry/security/user_namespace.h"

#include "base/containers.h"
#include "base/memory.h"
#include "sentry/security/cred.h"

#define USER_NAMESPACE_MAX_LEVEL 32

static void user_namespace_free(struct namespace *base)
{
	struct user_namespace *namespace = CONTAINER_OF(base, struct user_namespace, namespace);
	for (size_t kind = 0; kind < ID_KINDS; kind++)
		memory_free(namespace->maps[kind].extents);
	memory_free(namespace);
}

static int map_every_id(struct user_namespace *namespace)
{
	for (size_t kind = 0; kind < ID_KINDS; kind++) {
		struct id_extent *extent = memory_new(struct id_extent);
		if (!extent)
			return -ENOMEM;
		extent->count = ID_INVALID;
		namespace->maps[kind] = (struct id_map){extent, 1};
	}
	return 0;
}

static int inherit_from(struct user_namespace *namespace, const struct cred *creator)
{
	const struct user_namespace *parent = creator->user_namespace;
	if (parent->level >= USER_NAMESPACE_MAX_LEVEL)
		return -ENOSPC;
	if (id_from_kernel(parent, ID_USER, creator->user.effective) == ID_INVALID ||
	    id_from_kernel(parent, ID_GROUP, creator->group.effective) == ID_INVALID)
		return -EPERM;

	namespace->level = parent->level + 1;
	namespace->creator = creator->user.effective;
	namespace->setgroups_denied = parent->setgroups_denied;
	namespace->creator_had_setfcap = cred_capable_in(creator, parent, LX_CAP_SETFCAP);
	return 0;
}

int user_namespace_new(const struct cred *creator, struct user_namespace **out)
{
	struct user_namespace *namespace = memory_new(struct user_namespace);
	if (!namespace)
		return -ENOMEM;
	namespace_init(&namespace->namespace, NAMESPACE_USER, creator ? creator->user_namespace : NULL,
	               user_namespace_free);

	OWNED(user_namespace) *owned = namespace;
	TRY(creator ? inherit_from(namespace, creator) : map_every_id(namespace));
	*out = TAKE(owned);
	return 0;
}

struct user_namespace *user_namespace_ref(struct user_namespace *namespace)
{
	namespace_ref(&namespace->namespace);
	return namespace;
}

void user_namespace_unref(struct user_namespace *namespace)
{
	namespace_unref(&namespace->namespace);
}

bool user_namespace_is_within(const struct user_namespace *namespace, const struct user_namespace *ancestor)
{
	const struct user_namespace *above = namespace;
	while (above->level > ancestor->level)
		above = above->namespace.owner;
	return above == ancestor;
}

uint32_t id_to_kernel(const struct user_namespace *namespace, enum id_kind kind, uint32_t inside)
{
	const struct id_map *map = &namespace->maps[kind];
	for (uint32_t i = 0; i < map->length; i++) {
		const struct id_extent *extent = &map->extents[i];
		if (inside - extent->inside < extent->count)
			return extent->kernel_wide + (inside - extent->inside);
	}
	return ID_INVALID;
}

uint32_t id_from_kernel(const struct user_namespace *namespace, enum id_kind kind, uint32_t kernel_wide)
{
	const struct id_map *map = &namespace->maps[kind];
	for (uint32_t i = 0; i < map->length; i++) {
		const struct id_extent *extent = &map->extents[i];
		if (kernel_wide - extent->kernel_wide < extent->count)
			return extent->inside + (kernel_wide - extent->kernel_wide);
	}
	return ID_INVALID;
}
