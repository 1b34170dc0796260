#include "sentry/security/cred.h"

#include <stdlib.h>
#include <string.h>

#include "base/math.h"
#include "base/memory.h"

static int compare_groups(const void *a, const void *b)
{
	return COMPARE(*(const group_id *)a, *(const group_id *)b);
}

static void sift_down(group_id *heap, size_t length, size_t parent)
{
	const group_id sinking = heap[parent];
	for (size_t child; (child = 2 * parent + 1) < length; parent = child) {
		if (child + 1 < length && heap[child + 1] > heap[child])
			child++;
		if (heap[child] <= sinking)
			break;
		heap[parent] = heap[child];
	}
	heap[parent] = sinking;
}

/* A heapsort, since the C library's qsort allocates and makes host calls. */
static void sort_groups(group_id *groups, size_t count)
{
	for (size_t parent = count / 2; parent > 0; parent--)
		sift_down(groups, count, parent - 1);
	for (size_t length = count; length > 1; length--) {
		const group_id largest = groups[0];
		groups[0] = groups[length - 1];
		groups[length - 1] = largest;
		sift_down(groups, length - 1, 0);
	}
}

static void group_list_unref(struct group_list *list)
{
	if (list && --list->references == 0)
		memory_free(list);
}

int cred_set_groups(struct cred *cred, const group_id *groups, size_t count)
{
	if (count > LX_NGROUPS_MAX)
		return -EINVAL;
	struct group_list *list = memory_alloc(sizeof *list + count * sizeof *groups);
	if (!list)
		return -ENOMEM;
	list->references = 1;
	list->count = count;
	if (count > 0)
		memcpy(list->ids, groups, count * sizeof *groups);
	sort_groups(list->ids, count);

	group_list_unref(cred->groups);
	cred->groups = list;
	return 0;
}

int cred_new(struct user_namespace *namespace, user_id user, group_id group, const group_id *groups,
             size_t group_count, struct cred **out)
{
	OWNED(cred) *cred = memory_new(struct cred);
	if (!cred)
		return -ENOMEM;
	const uint64_t held = user == 0 ? LX_CAP_ALL : 0;
	*cred = (struct cred){
	        .references = 1,
	        .user = {user, user, user, user},
	        .group = {group, group, group, group},
	        .capabilities = {.effective = held, .permitted = held, .bounding = LX_CAP_ALL},
	        .user_namespace = user_namespace_ref(namespace),
	};
	TRY(cred_set_groups(cred, groups, group_count));
	*out = TAKE(cred);
	return 0;
}

int cred_copy(const struct cred *original, struct cred **out)
{
	struct cred *copy = memory_new(struct cred);
	if (!copy)
		return -ENOMEM;
	*copy = *original;
	copy->references = 1;
	copy->groups->references++;
	user_namespace_ref(copy->user_namespace);
	*out = copy;
	return 0;
}

/* The count is the one member that changes in shared credentials. */
struct cred *cred_ref(const struct cred *cred)
{
	struct cred *counted = (struct cred *)cred;
	counted->references++;
	return counted;
}

void cred_unref(const struct cred *cred)
{
	struct cred *counted = (struct cred *)cred;
	if (--counted->references > 0)
		return;
	group_list_unref(counted->groups);
	user_namespace_unref(counted->user_namespace);
	memory_free(counted);
}

static bool holds(const struct cred *cred, enum lx_capability capability)
{
	return cred->capabilities.effective & LX_CAP_BIT(capability);
}

bool cred_capable(const struct cred *cred, enum lx_capability capability)
{
	return cred->user_namespace->level == 0 && holds(cred, capability);
}

bool cred_capable_in(const struct cred *cred, const struct user_namespace *namespace,
                     enum lx_capability capability)
{
	/* Whoever made a namespace has every capability in it, as seen from its parent. */
	for (; namespace->level > cred->user_namespace->level; namespace = namespace->namespace.owner)
		if (namespace->namespace.owner == cred->user_namespace &&
		    namespace->creator == cred->user.effective)
			return true;
	return namespace == cred->user_namespace && holds(cred, capability);
}

static bool is_mapped(const struct cred *cred, enum id_kind kind, uint32_t id)
{
	return id_from_kernel(cred->user_namespace, kind, id) != ID_INVALID;
}

bool cred_capable_over_file(const struct cred *cred, user_id owner, group_id group,
                            enum lx_capability capability)
{
	return holds(cred, capability) && is_mapped(cred, ID_USER, owner) && is_mapped(cred, ID_GROUP, group);
}

bool cred_owns_file(const struct cred *cred, user_id owner)
{
	return cred->user.filesystem == owner ||
	       (holds(cred, LX_CAP_FOWNER) && is_mapped(cred, ID_USER, owner));
}

static bool in_supplementary_group(const struct cred *cred, group_id group)
{
	return bsearch(&group, cred->groups->ids, cred->groups->count, sizeof group, compare_groups);
}

bool cred_in_group(const struct cred *cred, group_id group)
{
	return cred->group.filesystem == group || in_supplementary_group(cred, group);
}

bool cred_in_effective_group(const struct cred *cred, group_id group)
{
	return cred->group.effective == group || in_supplementary_group(cred, group);
}

static bool ids_all_equal(struct id_set ids, uint32_t id)
{
	return ids.real == id && ids.effective == id && ids.saved == id;
}

bool cred_ids_all_equal(const struct cred *cred, user_id user, group_id group)
{
	return ids_all_equal(cred->user, user) && ids_all_equal(cred->group, group);
}

bool cred_may_signal(const struct cred *sender, const struct cred *target)
{
	return sender->user.effective == target->user.saved || sender->user.effective == target->user.real ||
	       sender->user.real == target->user.saved || sender->user.real == target->user.real ||
	       cred_capable_in(sender, target->user_namespace, LX_CAP_KILL);
}

static uint32_t show_id(const struct cred *cred, enum id_kind kind, uint32_t id)
{
	const uint32_t inside = id_from_kernel(cred->user_namespace, kind, id);
	return inside == ID_INVALID ? ID_OVERFLOW : inside;
}

uint32_t cred_show_user(const struct cred *cred, user_id user)
{
	return show_id(cred, ID_USER, user);
}

uint32_t cred_show_group(const struct cred *cred, group_id group)
{
	return show_id(cred, ID_GROUP, group);
}

static int map_id(const struct cred *cred, enum id_kind kind, uint32_t inside, uint32_t *out)
{
	const uint32_t id = id_to_kernel(cred->user_namespace, kind, inside);
	if (id == ID_INVALID)
		return -EINVAL;
	*out = id;
	return 0;
}

int cred_map_user(const struct cred *cred, uint32_t inside, user_id *out)
{
	return map_id(cred, ID_USER, inside, out);
}

int cred_map_group(const struct cred *cred, uint32_t inside, group_id *out)
{
	return map_id(cred, ID_GROUP, inside, out);
}

int cred_for_access(const struct cred *cred, struct cred **out)
{
	uint64_t effective = cred->capabilities.effective;
	if (!(cred->secure_bits & LX_SECBIT_NO_SETUID_FIXUP)) {
		const bool is_root = cred->user.real == id_to_kernel(cred->user_namespace, ID_USER, 0);
		effective = is_root ? cred->capabilities.permitted : 0;
	}
	if (cred->user.filesystem == cred->user.real && cred->group.filesystem == cred->group.real &&
	    effective == cred->capabilities.effective) {
		*out = cred_ref(cred);
		return 0;
	}

	struct cred *copy;
	TRY(cred_copy(cred, &copy));
	copy->user.filesystem = copy->user.real;
	copy->group.filesystem = copy->group.real;
	copy->capabilities.effective = effective;
	*out = copy;
	return 0;
}
