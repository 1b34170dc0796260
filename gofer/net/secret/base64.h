/* Base64 with padding, as Basic authentication uses it. What is decoded is distrusted. */
#pragma once

#include "base/text.h"

/* Each appends to `out`. */
void base64_encode(struct bytes plain, struct text *out);
MUST_CHECK int base64_decode(struct bytes encoded, struct text *out);

/* How many characters hold nothing but bits of the first `plain_bytes`, and how many hold any of them. */
size_t base64_characters_filled(size_t plain_bytes);
size_t base64_characters_touched(size_t plain_bytes);
