#include "gofer/net/secret/substitution.h"

#include <string.h>

#include "gofer/net/rules/scan.h"
#include "gofer/net/secret/base64.h"

#define BASIC_SCHEME "Basic "

enum verdict {
	VERDICT_ELSEWHERE, /* the secret is not for this site and field: its placeholder is just text */
	VERDICT_NARROWED,
	VERDICT_ALLOWED,
};

struct field_in_request {
	struct exchange *exchange;
	const struct http_head *request;
	struct bytes name;
	size_t tail_bytes; /* after the last value that was put in */
};

static enum verdict verdict_of(const struct field_in_request *field, uint32_t secret_index)
{
	const struct secrets_offer *offer = field->exchange->vault->offer;
	enum verdict verdict = VERDICT_ELSEWHERE;
	for (uint32_t i = 0; i < offer->rule_count; i++) {
		const struct secret_rule *rule = &offer->rules[i];
		if (rule->secret_index != secret_index || !scope_has_site(rule, field->exchange->site) ||
		    !scope_has_field(rule, field->name))
			continue;
		if (scope_has_request(rule, field->request))
			return VERDICT_ALLOWED;
		verdict = VERDICT_NARROWED;
	}
	return verdict;
}

static int narrowed_refuse(struct exchange *exchange, const struct secret *secret)
{
	OWNED(text) subject = {0};
	text_printf(&subject, "%s@%s", secret->name, exchange->site.host);
	audit_denial(exchange->vault->audit, "secret", text_string(&subject),
	             "outside its methods and paths");
	IGNORE(exchange_fail(exchange, "the request is outside the method= and path= of --secret %s",
	                     secret->name));
	return -EACCES;
}

static int value_release(struct exchange *exchange, uint32_t secret_index, struct bytes *value)
{
	const char *name = exchange->vault->offer->secrets[secret_index].name;
	int error = vault_value(exchange->vault, secret_index, value);
	if (error == -EINVAL)
		return exchange_fail(exchange, "the file of the secret %s does not hold one line of text",
		                     name);
	if (error < 0)
		return exchange_fail(exchange, "cannot read the file of the secret %s: %s", name,
		                     error_text(error));

	error = audit_secret(exchange->vault->audit, name, exchange->site.host);
	if (error < 0)
		return exchange_fail(exchange, "cannot audit the use of the secret %s: %s", name,
		                     error_text(error));
	return 0;
}

/* Gets the value of each secret that is to go into `text`, and returns whether there is any. */
static int values_gather(const struct field_in_request *field, struct bytes text,
                         struct bytes values[SECRETS_MAX])
{
	const struct secrets_offer *offer = field->exchange->vault->offer;
	bool has_any = false;
	for (uint32_t i = 0; i < offer->secret_count; i++) {
		const struct secret *secret = &offer->secrets[i];
		if (!memmem(text.data, text.length, secret->placeholder, strlen(secret->placeholder)))
			continue;
		const enum verdict verdict = verdict_of(field, i);
		if (verdict == VERDICT_NARROWED)
			return narrowed_refuse(field->exchange, secret);
		if (verdict == VERDICT_ALLOWED) {
			TRY(value_release(field->exchange, i, &values[i]));
			has_any = true;
		}
	}
	return has_any;
}

/* Takes the placeholder of a gathered value from the start of `rest`, and returns that value; or NULL. */
static const struct bytes *placeholder_take(const struct secrets_offer *offer,
                                            const struct bytes values[SECRETS_MAX], struct bytes *rest)
{
	for (uint32_t i = 0; i < offer->secret_count; i++)
		if (values[i].length && text_drop_start(rest, offer->secrets[i].placeholder))
			return &values[i];
	return NULL;
}

/*
 * Returns whether it changed `text`. Only the workload's own bytes are searched: a placeholder that
 * overlapped a value would cut it short, and an echo of what was left would not be swapped back.
 */
static int secrets_insert(struct field_in_request *field, struct text *text)
{
	struct bytes values[SECRETS_MAX] = {0};
	TRY(text_status(text));
	if (!TRY(values_gather(field, bytes_of_text(text), values)))
		return false;

	OWNED(text) original = *text;
	*text = (struct text){0};
	for (struct bytes rest = bytes_of_text(&original); rest.length > 0;) {
		const struct bytes *value = placeholder_take(field->exchange->vault->offer, values, &rest);
		text_append(text, value ? *value : (struct bytes){rest.data, 1});
		if (value)
			field->tail_bytes = rest.length;
		else
			rest = (struct bytes){rest.data + 1, rest.length - 1};
		if (text->length > HTTP_HEAD_MAX_BYTES)
			return -EMSGSIZE;
	}
	TRY(text_status(text));
	return true;
}

/*
 * Has an echo of the encoded credentials swapped back exactly. What follows the last value is left out, but
 * for the colon of an empty password: the workload chose it, and could make it a guess at a value that is
 * echoed next.
 */
static int encoded_hold(const struct field_in_request *field, struct bytes credentials, struct bytes hidden,
                        struct bytes shown, size_t shown_plain_bytes)
{
	const size_t tail_bytes = field->tail_bytes;
	if (tail_bytes > 1 || (tail_bytes == 1 && credentials.data[credentials.length - 1] != ':')) {
		hidden.length = base64_characters_touched(credentials.length - tail_bytes);
		shown.length = base64_characters_touched(shown_plain_bytes - tail_bytes);
	}

	struct exchange *exchange = field->exchange;
	if (exchange->request.encoded_field_count == EXCHANGE_MAX_ENCODED_FIELDS)
		return -EMSGSIZE;
	TRY(swap_hold(&exchange->vault->table, hidden, shown,
	              &exchange->request.encoded_fields[exchange->request.encoded_field_count]));
	exchange->request.encoded_field_count++;
	exchange->vault->table.expects_base64 = true;
	return 0;
}

/* Returns whether the value was Basic credentials with a secret in them, and has been appended. */
static int basic_apply(struct field_in_request *field, struct bytes value, struct text *out)
{
	const struct bytes scheme = {value.data, strlen(BASIC_SCHEME)};
	if (value.length <= scheme.length || !http_text_is(scheme, BASIC_SCHEME))
		return false;
	const struct bytes shown = {value.data + scheme.length, value.length - scheme.length};
	OWNED(text) credentials = {0};
	if (base64_decode(shown, &credentials) < 0)
		return false;
	const size_t shown_plain_bytes = credentials.length;
	if (!TRY(secrets_insert(field, &credentials)))
		return false;

	OWNED(text) hidden = {0};
	base64_encode(bytes_of_text(&credentials), &hidden);
	TRY(text_status(&hidden));
	TRY(encoded_hold(field, bytes_of_text(&credentials), bytes_of_text(&hidden), shown,
	                 shown_plain_bytes));

	text_append(out, scheme);
	text_append(out, bytes_of_text(&hidden));
	return true;
}

int substitution_apply(struct exchange *exchange, const struct http_head *request,
                       const struct http_field *field, struct text *out)
{
	struct field_in_request place = {exchange, request, field->name, 0};
	if (TRY(basic_apply(&place, field->value, out)))
		return text_status(out);

	OWNED(text) value = {0};
	text_append(&value, field->value);
	TRY(secrets_insert(&place, &value));
	text_append(out, bytes_of_text(&value));
	return text_status(out);
}

void substitution_release(struct exchange *exchange)
{
	while (exchange->request.encoded_field_count)
		swap_release(&exchange->vault->table,
		             exchange->request.encoded_fields[--exchange->request.encoded_field_count]);
}
