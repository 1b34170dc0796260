#include "sentry/fs/pipe/limits.h"

#include "abi/types.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/security/cred.h"

#define PIPE_DEFAULT_PAGES 16
/* With one page, a write to a pipe that holds a single unread byte could block. */
#define PIPE_SMALL_PAGES 2

struct pipe_account {
	user_id user;
	uint64_t pages;
	RB_ENTRY(pipe_account) link;
};

static int account_compare(const struct pipe_account *a, const struct pipe_account *b)
{
	return COMPARE(a->user, b->user);
}

DEFINE_TREE(pipe_account_tree, pipe_account, link, account_compare)

int pipe_quota_check(const struct pipe_quota *quota, const struct cred *cred, uint32_t pages)
{
	if (pages <= quota->pages || cred_capable(cred, LX_CAP_SYS_RESOURCE))
		return 0;
	if (pages * LX_PAGE_SIZE > align_up(kernel.pipes.max_bytes, LX_PAGE_SIZE))
		return -EPERM;
	const bool over = quota->account->pages + pages - quota->pages > PIPE_USER_SOFT_PAGES;
	return over && pages > PIPE_SMALL_PAGES && !cred_capable(cred, LX_CAP_SYS_ADMIN) ? -EPERM : 0;
}

void pipe_quota_set(struct pipe_quota *quota, uint32_t pages)
{
	quota->account->pages = quota->account->pages - quota->pages + pages;
	quota->pages = pages;
}

int pipe_quota_start(struct pipe_quota *quota, const struct cred *cred)
{
	struct pipe_account key = {.user = cred->user.real};
	struct pipe_account *account = RB_FIND(pipe_account_tree, &kernel.pipes.accounts, &key);
	if (!account) {
		account = memory_new(struct pipe_account);
		if (!account)
			return -ENOMEM;
		account->user = key.user;
		RB_INSERT(pipe_account_tree, &kernel.pipes.accounts, account);
	}
	*quota = (struct pipe_quota){.account = account};
	uint32_t pages = PIPE_DEFAULT_PAGES;
	while (pages > 1 && pipe_quota_check(quota, cred, pages) < 0)
		pages /= 2;
	pipe_quota_set(quota, pages);
	return 0;
}

void pipe_quota_end(struct pipe_quota *quota)
{
	if (!quota->account)
		return;
	pipe_quota_set(quota, 0);
	if (quota->account->pages == 0) {
		RB_REMOVE(pipe_account_tree, &kernel.pipes.accounts, quota->account);
		memory_free(quota->account);
	}
	quota->account = NULL;
}
