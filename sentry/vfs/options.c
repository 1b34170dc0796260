#include "sentry/vfs/options.h"

#include <string.h>

#include "base/math.h"

static void option_advance(struct bytes *option, size_t length)
{
	*option = (struct bytes){option->data + length, option->length - length};
}

bool option_next(const char **text, struct bytes *option)
{
	*text += strspn(*text, ",");
	*option = (struct bytes){(const uint8_t *)*text, strcspn(*text, ",")};
	*text += option->length;
	return option->length > 0;
}

bool option_take(struct bytes *option, const char *prefix)
{
	const size_t length = strlen(prefix);
	if (option->length < length || memcmp(option->data, prefix, length) != 0)
		return false;
	option_advance(option, length);
	return true;
}

bool option_is(struct bytes option, const char *whole)
{
	return option_take(&option, whole) && option.length == 0;
}

int option_take_number(struct bytes *option, unsigned base, uint64_t *out)
{
	uint64_t value = 0;
	size_t count = 0;
	for (; count < option->length && (unsigned)(option->data[count] - '0') < base; count++)
		if (multiply_overflows(value, base, &value) ||
		    add_overflows(value, option->data[count] - '0', &value))
			return -EINVAL;
	if (count == 0)
		return -EINVAL;
	option_advance(option, count);
	*out = value;
	return 0;
}

int option_value_parse(struct bytes value, unsigned base, uint32_t *out)
{
	uint64_t number;
	TRY(option_take_number(&value, base, &number));
	if (value.length || number > UINT32_MAX)
		return -EINVAL;
	*out = number;
	return 0;
}
