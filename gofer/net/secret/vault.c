#include "gofer/net/secret/vault.h"

#include <string.h>

#include "gofer/net/secret/base64.h"

/* Anything shorter would turn up in unrelated Base64 by chance. */
#define ENCODED_FORM_MIN_CHARACTERS 8

/* The characters that depend on `plain` alone, where it follows `offset` other bytes in what is encoded. */
static int encoded_form_append(struct bytes plain, size_t offset, struct text *out)
{
	OWNED(text) shifted = {0};
	OWNED(text) encoded = {0};
	text_printf(&shifted, "%*s", (int)offset, "");
	text_append(&shifted, plain);
	base64_encode(bytes_of_text(&shifted), &encoded);
	TRY(text_status(&shifted));
	TRY(text_status(&encoded));

	const size_t start = base64_characters_touched(offset);
	const size_t end = base64_characters_filled(shifted.length);
	text_append(out, (struct bytes){bytes_of_text(&encoded).data + start, end - start});
	return text_status(out);
}

static int forms_hold(struct swap_table *table, struct bytes value, struct bytes placeholder,
                      struct swap *swaps[VAULT_VALUE_FORMS])
{
	TRY(swap_hold(table, value, placeholder, &swaps[0]));
	for (size_t form = 1; form < VAULT_VALUE_FORMS; form++) {
		OWNED(text) hidden = {0};
		OWNED(text) shown = {0};
		TRY(encoded_form_append(value, form - 1, &hidden));
		TRY(encoded_form_append(placeholder, form - 1, &shown));
		if (hidden.length < ENCODED_FORM_MIN_CHARACTERS)
			continue;
		TRY(swap_hold(table, bytes_of_text(&hidden), bytes_of_text(&shown), &swaps[form]));
		swaps[form]->is_base64 = true;
	}
	return 0;
}

static int value_set(struct vault *vault, uint32_t secret_index, struct bytes value)
{
	struct vault_entry *entry = &vault->entries[secret_index];
	if (!secret_value_is_valid(value))
		return -EINVAL;
	if (entry->value.length == value.length && memcmp(entry->value.data, value.data, value.length) == 0)
		return 0;

	struct swap **swaps = entry->swaps[entry->change_count % VAULT_REMEMBERED_VALUES];
	for (size_t form = 0; form < VAULT_VALUE_FORMS; form++)
		swap_release(&vault->table, TAKE(swaps[form]));
	TRY(forms_hold(&vault->table, value, bytes_of_string(vault->offer->secrets[secret_index].placeholder),
	               swaps));
	entry->change_count++;

	text_cleanup(&entry->value);
	text_append(&entry->value, value);
	return text_status(&entry->value);
}

int vault_init(struct vault *vault, const struct secrets_offer *offer, struct audit_log *audit)
{
	*vault = (struct vault){.offer = offer, .audit = audit, .reader.socket = -1};
	swap_table_init(&vault->table);
	for (uint32_t i = 0; i < offer->secret_count; i++)
		TRY(value_set(vault, i, bytes_of_string(offer->secrets[i].value)));
	return 0;
}

void vault_cleanup(struct vault *vault)
{
	for (size_t i = 0; i < SECRETS_MAX; i++)
		text_cleanup(&vault->entries[i].value);
	swap_table_cleanup(&vault->table);
}

int vault_value(struct vault *vault, uint32_t secret_index, struct bytes *out)
{
	if (vault->offer->secrets[secret_index].path[0]) {
		OWNED(text) value = {0};
		TRY(file_reader_read(&vault->reader, secret_index, &value));
		TRY(value_set(vault, secret_index, bytes_of_text(&value)));
	}
	*out = bytes_of_text(&vault->entries[secret_index].value);
	return 0;
}
