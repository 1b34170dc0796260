#include "sentry/fs/pipe/limits.h"

#include "abi/types.h"
#include "base/math.h"
#include "base/owned.h"
#include "sentry/kernel/kernel.h"
#include "sentry/security/cred.h"
#include "sentry/security/user_account.h"

#define PIPE_DEFAULT_PAGES 16
/* With one page, a write to a pipe that holds a single unread byte could block. */
#define PIPE_SMALL_PAGES 2

int pipe_quota_check(const struct pipe_quota *quota, const struct cred *cred, uint32_t pages)
{
	if (pages <= quota->pages || cred_capable(cred, LX_CAP_SYS_RESOURCE))
		return 0;
	if (pages * LX_PAGE_SIZE > align_up(kernel.pipes.max_bytes, LX_PAGE_SIZE))
		return -EPERM;
	const bool over = quota->account->pipe_pages + pages - quota->pages > PIPE_USER_SOFT_PAGES;
	return over && pages > PIPE_SMALL_PAGES && !cred_capable(cred, LX_CAP_SYS_ADMIN) ? -EPERM : 0;
}

void pipe_quota_set(struct pipe_quota *quota, uint32_t pages)
{
	quota->account->pipe_pages = quota->account->pipe_pages - quota->pages + pages;
	quota->pages = pages;
}

int pipe_quota_start(struct pipe_quota *quota, const struct cred *cred)
{
	struct user_account *account = user_account_get(cred->user.real);
	if (!account)
		return -ENOMEM;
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
	user_account_unref(TAKE(quota->account));
}
