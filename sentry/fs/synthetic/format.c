/* The forms of text that synthetic files have in common. */
#include <inttypes.h>

#include "sentry/boot/host_facts.h"
#include "sentry/fs/synthetic/synthetic.h"
#include "sentry/kernel/kernel.h"

#define MASK_GROUP_BITS 32

int synthetic_show_argument(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%" PRId64 "\n", access->argument);
	return 0;
}

static bool is_space(uint8_t byte)
{
	return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\0';
}

/* `word` is not empty. */
static int word_parse(struct bytes word, __int128 *out)
{
	const bool negative = word.data[0] == '-' && word.length > 1;
	__int128 value = 0;
	for (size_t i = negative; i < word.length; i++) {
		value = value * 10 + (word.data[i] - '0');
		if (word.data[i] < '0' || word.data[i] > '9' || value > UINT64_MAX)
			return -EINVAL;
	}
	*out = negative ? -value : value;
	return 0;
}

int synthetic_parse_numbers(struct bytes text, __int128 *numbers, size_t capacity)
{
	size_t count = 0;
	size_t start = 0;
	for (size_t end = 0; end <= text.length; end++) {
		if (end < text.length && !is_space(text.data[end]))
			continue;
		if (end > start) {
			if (count == capacity)
				return -EINVAL;
			TRY(word_parse((struct bytes){text.data + start, end - start}, &numbers[count++]));
		}
		start = end + 1;
	}
	return (int)count;
}

int synthetic_parse_number(struct bytes text, int64_t lowest, int64_t highest, int64_t *out)
{
	__int128 number = 0;
	if (synthetic_parse_numbers(text, &number, 1) != 1 || number < lowest || number > highest)
		return -EINVAL;
	*out = (int64_t)number;
	return 0;
}

static bool mask_has(const uint64_t *words, uint32_t cpu)
{
	return cpu < kernel.host->cpu_count && (words[cpu / 64] >> (cpu % 64) & 1);
}

void synthetic_print_cpu_mask(const uint64_t *words, struct text *out)
{
	for (int lowest = (int)(kernel.host->cpu_count - 1) / 4 * 4; lowest >= 0; lowest -= 4) {
		unsigned digit = 0;
		for (int bit = 0; bit < 4; bit++)
			digit |= mask_has(words, lowest + bit) << bit;
		text_printf(out, "%x%s", digit,
		            lowest == 0                     ? "\n"
		            : lowest % MASK_GROUP_BITS == 0 ? ","
		                                            : "");
	}
}

void synthetic_print_cpu_list(const uint64_t *words, struct text *out)
{
	const char *separator = "";
	for (uint32_t cpu = 0; cpu < kernel.host->cpu_count; cpu++) {
		if (!mask_has(words, cpu))
			continue;
		const uint32_t first = cpu;
		while (mask_has(words, cpu + 1))
			cpu++;
		text_printf(out, "%s%u", separator, first);
		if (cpu > first)
			text_printf(out, "-%u", cpu);
		separator = ",";
	}
	text_printf(out, "\n");
}
