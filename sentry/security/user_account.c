#include "sentry/security/user_account.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"

static int account_compare(const struct user_account *a, const struct user_account *b)
{
	return COMPARE(a->user, b->user);
}

DEFINE_TREE(user_account_tree, user_account, link, account_compare)

struct user_account *user_account_find(user_id user)
{
	struct user_account key = {.user = user};
	return RB_FIND(user_account_tree, &kernel.user_accounts, &key);
}

struct user_account *user_account_get(user_id user)
{
	struct user_account *account = user_account_find(user);
	if (!account) {
		account = memory_new(struct user_account);
		if (!account)
			return NULL;
		account->user = user;
		RB_INSERT(user_account_tree, &kernel.user_accounts, account);
	}
	account->references++;
	return account;
}

void user_account_unref(struct user_account *account)
{
	if (--account->references == 0)
		memory_free(RB_REMOVE(user_account_tree, &kernel.user_accounts, account));
}
