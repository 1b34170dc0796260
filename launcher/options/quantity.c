#include "launcher/options/quantity.h"
#include "base/math.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define TIB (1024 * GIB)
#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* With this many, a number times a factor fits in 128 bits. */
#define MAX_DIGITS 19

const struct unit size_units[] = {
        {"", 1},      {"B", 1},     {"bytes", 1}, {"KiB", KIB}, {"k", KIB},   {"KB", KIB}, {"Ki", KIB},
        {"MiB", MIB}, {"m", MIB},   {"MB", MIB},  {"Mi", MIB},  {"GiB", GIB}, {"g", GIB},  {"GB", GIB},
        {"Gi", GIB},  {"TiB", TIB}, {"t", TIB},   {"TB", TIB},  {"Ti", TIB},  {0},
};

const struct unit duration_units[] = {
        {"", SECOND},       {"ms", MILLISECOND}, {"s", SECOND}, {"sec", SECOND}, {"secs", SECOND},
        {"second", SECOND}, {"seconds", SECOND}, {"m", MINUTE}, {"min", MINUTE}, {"mins", MINUTE},
        {"minute", MINUTE}, {"minutes", MINUTE}, {"h", HOUR},   {"hr", HOUR},    {"hour", HOUR},
        {"hours", HOUR},    {"d", DAY},          {"day", DAY},  {"days", DAY},   {0},
};

/* Its value is digits / divisor. */
struct decimal {
	uint64_t digits;
	uint64_t divisor;
};

static const char *spaces_skip(const char *text)
{
	return text + strspn(text, " \t");
}

static int decimal_read(const char **text, struct decimal *out)
{
	struct decimal number = {.divisor = 1};
	unsigned digit_count = 0;
	bool is_in_fraction = false;
	const char *next = spaces_skip(*text);
	for (; isdigit((unsigned char)*next) || (*next == '.' && !is_in_fraction); next++) {
		if (*next == '.') {
			is_in_fraction = true;
			continue;
		}
		if (++digit_count > MAX_DIGITS)
			return -ERANGE;
		number.digits = number.digits * 10 + (*next - '0');
		number.divisor *= is_in_fraction ? 10 : 1;
	}
	if (digit_count == 0)
		return -EINVAL;
	*text = spaces_skip(next);
	*out = number;
	return 0;
}

static int unit_read(const char **text, const struct unit *units, const struct unit **out)
{
	size_t length = 0;
	while (isalpha((unsigned char)(*text)[length]))
		length++;
	for (const struct unit *unit = units; unit->name; unit++) {
		if (strlen(unit->name) == length && strncasecmp(unit->name, *text, length) == 0) {
			*text = spaces_skip(*text + length);
			*out = unit;
			return 0;
		}
	}
	return -ENOENT;
}

/* Adds one number with its unit to `total`. */
static int term_read(const char **text, const struct unit *units, const struct unit **unit, uint64_t *total)
{
	struct decimal number;
	TRY(decimal_read(text, &number));
	TRY(unit_read(text, units, unit));
	const unsigned __int128 product = (unsigned __int128)number.digits * (*unit)->factor;
	const unsigned __int128 sum = *total + (product + number.divisor - 1) / number.divisor;
	if (sum > INT64_MAX)
		return -ERANGE;
	*total = sum;
	return 0;
}

int quantity_size(const char *text, uint64_t *bytes)
{
	const bool has_fraction = strchr(text, '.');
	const struct unit *unit;
	uint64_t total = 0;
	TRY(term_read(&text, size_units, &unit, &total));
	if (*text || (has_fraction && unit->factor == 1))
		return -EINVAL;
	*bytes = total;
	return 0;
}

int quantity_duration(const char *text, uint64_t *nanoseconds)
{
	const struct unit *unit;
	uint64_t total = 0;
	TRY(term_read(&text, duration_units, &unit, &total));
	while (*text) {
		/* "1h30" and "1 000" are ambiguous. */
		const struct unit *larger = unit;
		TRY(term_read(&text, duration_units, &unit, &total));
		if (!larger->name[0] || !unit->name[0] || unit->factor >= larger->factor)
			return -EINVAL;
	}
	*nanoseconds = total;
	return 0;
}

int quantity_count(const char *text, uint64_t *out)
{
	struct decimal number;
	if (strchr(text, '.'))
		return -EINVAL;
	TRY(decimal_read(&text, &number));
	if (*text)
		return -EINVAL;
	if (number.digits > INT64_MAX)
		return -ERANGE;
	*out = number.digits;
	return 0;
}
