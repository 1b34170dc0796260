#include "tests/fuzz/answers.h"

static int answer_decode(struct reader *reader, struct answer *out)
{
	uint16_t length;
	TRY(reader_u8(reader, &out->kind));
	TRY(reader_u8(reader, &out->initial));
	TRY(reader_u16(reader, &length));
	return reader_bytes(reader, length, &out->bytes);
}

void answers_init(struct answers *answers, struct bytes input)
{
	struct reader reader = reader_over(input);
	*answers = (struct answers){0};
	while (answers->count < ANSWERS_MAX_COUNT &&
	       answer_decode(&reader, &answers->all[answers->count]) == 0)
		answers->count++;
}

const struct answer *answers_pick(struct answers *answers, uint8_t kind, uint8_t initial)
{
	answers->use_count++;
	for (size_t tried = 0; tried < answers->count; tried++) {
		const struct answer *answer = &answers->all[answers->next++ % answers->count];
		if (answer->kind == kind && (answer->initial == 0 || answer->initial == initial))
			return answer;
	}
	return NULL;
}
