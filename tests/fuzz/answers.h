/*
 * An input read as a server's answers, so that a change to one leaves the others with their requests.
 * Each is: u8 kind of request | u8 first letter of the request's name, or 0 for any | u16 length | bytes.
 */
#pragma once

#include "base/bytes.h"

#define ANSWERS_MAX_COUNT 128
/* After these the server is gone, which ends any loop that it keeps its client in. */
#define ANSWERS_MAX_USES 400

struct answers {
	size_t count;
	size_t next;
	size_t use_count;
	struct answer {
		uint8_t kind;
		uint8_t initial;
		struct bytes bytes;
	} all[ANSWERS_MAX_COUNT];
};

void answers_init(struct answers *answers, struct bytes input);
/* The next that fits, going round from the last one used; or NULL. */
const struct answer *answers_pick(struct answers *answers, uint8_t kind, uint8_t initial);
