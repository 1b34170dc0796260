/* What each user has of the things that Linux limits by user. An account lasts while something holds it. */
#pragma once

#include "base/containers.h"
#include "sentry/security/cred.h"

struct user_account {
	user_id user;
	uint64_t references;
	RB_ENTRY(user_account) link;

	uint64_t queued_signals;
	uint64_t pipe_pages;
	int32_t inotify_instances;
	int32_t inotify_watches;
};

/* Borrowed. NULL if the user has nothing that counts. */
struct user_account *user_account_find(user_id user);

/* A new reference, or NULL if there is no memory. */
struct user_account *user_account_get(user_id user);
void user_account_unref(struct user_account *account);
