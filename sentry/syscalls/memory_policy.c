/* NUMA policies, on a machine whose one node is number 0. */
#include <limits.h>

#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/operations.h"
#include "sentry/security/cred.h"
#include "syscall-table/handlers.h"

#define MODE_FLAGS (LX_MPOL_F_NUMA_BALANCING | LX_MPOL_F_RELATIVE_NODES | LX_MPOL_F_STATIC_NODES)
#define WORD_BITS 64
#define MAX_MASK_WORDS (LX_PAGE_SIZE / sizeof(uint64_t))

struct node_mask {
	bool has_own;
	bool has_others;
};

/* As on Linux, the mask has one bit less than `max_node` says. */
static int node_mask_copy_in(struct task *task, guest_addr mask_addr, uint64_t max_node,
                             struct node_mask *out)
{
	*out = (struct node_mask){0};
	const uint64_t bit_count = max_node - 1;
	if (mask_addr.value == 0 || bit_count == 0)
		return 0;
	if (bit_count > MAX_MASK_WORDS * WORD_BITS)
		return -EINVAL;

	uint64_t words[MAX_MASK_WORDS];
	const size_t word_count = align_up(bit_count, WORD_BITS) / WORD_BITS;
	TRY(copy_in(task, words, mask_addr, word_count * sizeof words[0]));
	words[word_count - 1] &= UINT64_MAX >> (word_count * WORD_BITS - bit_count);
	out->has_own = words[0] & 1;
	words[0] >>= 1;
	for (size_t i = 0; i < word_count; i++)
		out->has_others |= words[i] != 0;
	return 0;
}

static int policy_copy_in(struct task *task, uint32_t mode, guest_addr mask_addr, uint64_t max_node,
                          struct memory_policy *out)
{
	const uint32_t flags = mode & MODE_FLAGS;
	const uint32_t kind = mode & ~MODE_FLAGS;
	const bool balances = kind == LX_MPOL_BIND || kind == LX_MPOL_PREFERRED_MANY;
	if (kind > LX_MPOL_WEIGHTED_INTERLEAVE ||
	    ((flags & LX_MPOL_F_STATIC_NODES) && (flags & LX_MPOL_F_RELATIVE_NODES)) ||
	    ((flags & LX_MPOL_F_NUMA_BALANCING) && !balances))
		return -EINVAL;
	struct node_mask mask;
	TRY(node_mask_copy_in(task, mask_addr, max_node, &mask));
	const bool is_empty = !mask.has_own && !mask.has_others;

	if (kind == LX_MPOL_DEFAULT || kind == LX_MPOL_LOCAL || (kind == LX_MPOL_PREFERRED && is_empty)) {
		if (!is_empty || (flags && kind != LX_MPOL_DEFAULT))
			return -EINVAL;
		*out = (struct memory_policy){.mode = kind == LX_MPOL_DEFAULT ? LX_MPOL_DEFAULT
		                                                              : LX_MPOL_LOCAL};
		return 0;
	}
	if (is_empty || (!mask.has_own && !(flags & LX_MPOL_F_RELATIVE_NODES)))
		return -EINVAL;
	*out = (struct memory_policy){.mode = (uint16_t)mode, .has_node = true};
	return 0;
}

long sys_set_mempolicy(struct task *task, int32_t mode, guest_addr mask_addr, uint64_t max_node)
{
	return policy_copy_in(task, (uint32_t)mode, mask_addr, max_node, &task->attributes.memory_policy);
}

long sys_mbind(struct task *task, guest_addr address, uint64_t length, int32_t mode, guest_addr mask_addr,
               uint64_t max_node, uint32_t flags)
{
	struct memory_policy policy;
	TRY(policy_copy_in(task, (uint32_t)mode, mask_addr, max_node, &policy));
	if (flags & ~(LX_MPOL_MF_STRICT | LX_MPOL_MF_MOVE | LX_MPOL_MF_MOVE_ALL))
		return -EINVAL;
	if ((flags & LX_MPOL_MF_MOVE_ALL) && !cred_capable(task->cred, LX_CAP_SYS_NICE))
		return -EPERM;
	struct range range;
	if (!is_aligned(address.value, LX_PAGE_SIZE) || !range_of_pages(address.value, length, &range))
		return -EINVAL;
	return length ? mm_set_policy(task, range, policy) : 0;
}

/* The answer of get_mempolicy, whose `mode` may be a node's number instead. */
static int query_policy(const struct task *task, guest_addr address, uint32_t flags,
                        struct memory_policy *out)
{
	if (flags == LX_MPOL_F_MEMS_ALLOWED) {
		*out = (struct memory_policy){.has_node = true};
		return 0;
	}
	if (flags & ~(LX_MPOL_F_NODE | LX_MPOL_F_ADDR))
		return -EINVAL;

	struct memory_policy policy = task->attributes.memory_policy;
	if (flags & LX_MPOL_F_ADDR) {
		const struct region *region = region_at(task->mm, address.value);
		if (!region)
			return -EFAULT;
		policy = region->attributes.policy;
	} else {
		const uint32_t kind = policy.mode & ~MODE_FLAGS;
		const bool interleaves = kind == LX_MPOL_INTERLEAVE || kind == LX_MPOL_WEIGHTED_INTERLEAVE;
		if (address.value != 0 || ((flags & LX_MPOL_F_NODE) && !interleaves))
			return -EINVAL;
	}
	if (flags & LX_MPOL_F_NODE)
		policy.mode = 0;
	*out = policy;
	return 0;
}

long sys_get_mempolicy(struct task *task, guest_addr mode_addr, guest_addr mask_addr, uint64_t max_node,
                       guest_addr address, uint32_t flags)
{
	if (mask_addr.value && (max_node == 0 || max_node - 1 > MAX_MASK_WORDS * WORD_BITS))
		return -EINVAL;
	struct memory_policy policy;
	TRY(query_policy(task, address, flags, &policy));
	if (mode_addr.value)
		TRY(copy_out(task, mode_addr, &(int32_t){policy.mode}, sizeof(int32_t)));
	if (mask_addr.value == 0)
		return 0;
	const uint64_t words[MAX_MASK_WORDS] = {policy.has_node};
	return copy_out(task, mask_addr, words, align_up(max_node - 1, WORD_BITS) / CHAR_BIT);
}
