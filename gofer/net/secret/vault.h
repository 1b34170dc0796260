/* A sandbox's secrets in the network Gofer: their rules, their current values, and what is swapped back. */
#pragma once

#include "base/audit.h"
#include "gofer/net/secret/file_reader.h"
#include "gofer/net/secret/swap_table.h"

/* Of a secret in a file, so many of the latest values are swapped back. */
#define VAULT_REMEMBERED_VALUES 16
/* A value as it is, and within Base64 at each of the three offsets that it can have there. */
#define VAULT_VALUE_FORMS 4

struct vault_entry {
	struct text value;
	uint32_t change_count;
	struct swap *swaps[VAULT_REMEMBERED_VALUES][VAULT_VALUE_FORMS];
};

struct vault {
	const struct secrets_offer *offer;
	struct audit_log *audit;
	struct file_reader reader; /* its owner starts it, if a secret is in a file */
	struct swap_table table;
	struct vault_entry entries[SECRETS_MAX];
};

/* Borrows `offer` and `audit`. Needs vault_cleanup even if it fails. */
MUST_CHECK int vault_init(struct vault *vault, const struct secrets_offer *offer, struct audit_log *audit);
void vault_cleanup(struct vault *vault);

/* The current value, which is swapped back from now on. It is valid until the next call for that secret. */
MUST_CHECK int vault_value(struct vault *vault, uint32_t secret_index, struct bytes *out);
