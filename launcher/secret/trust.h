/*
 * Whom the network Gofer trusts, and how the sandbox's clients come to trust its CA. Failures are explained.
 */
#pragma once

#include "launcher/options/draft.h"
#include "launcher/secret/secrets.h"

/*
 * Reads the roots into the settings, and points the command's variables at the files that trust_publish adds.
 */
MUST_CHECK int trust_prepare(struct draft *draft, struct secret_settings *settings);

/* Adds the seed files, which borrow from `answer`. */
MUST_CHECK int trust_publish(const struct secrets_answer *answer, struct seed_file_list *files);
