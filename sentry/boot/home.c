#include "sentry/boot/home.h"

#include <stdio.h>
#include <string.h>

#define ID_FIELD 2
#define HOME_FIELD 5

/* Takes what comes before the next separator, and that too, off `rest`. */
static struct bytes piece_take(struct bytes *rest, char separator)
{
	const uint8_t *end = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
	const struct bytes piece = {rest->data, end ? (size_t)(end - rest->data) : rest->length};
	*rest = end ? (struct bytes){end + 1, rest->length - piece.length - 1}
	            : (struct bytes){rest->data, 0};
	return piece;
}

static struct bytes field_of(struct bytes line, int index)
{
	for (int skipped = 0; skipped < index; skipped++)
		piece_take(&line, ':');
	return piece_take(&line, ':');
}

struct bytes home_in_accounts(struct bytes accounts, uint32_t user)
{
	char wanted[sizeof "4294967295"];
	const size_t wanted_length = snprintf(wanted, sizeof wanted, "%u", user);
	while (accounts.length > 0) {
		const struct bytes line = piece_take(&accounts, '\n');
		const struct bytes id = field_of(line, ID_FIELD);
		if (id.length == wanted_length && memcmp(id.data, wanted, wanted_length) == 0 &&
		    !memchr(line.data, '\0', line.length))
			return field_of(line, HOME_FIELD);
	}
	return accounts;
}
