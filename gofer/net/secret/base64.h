/* Base64 with padding, as Basic authentication uses it. What is decoded is distrusted. */
#pragma once

#include "base/text.h"

/* Each appends to `out`. */
void base64_encode(struct bytes plain, struct text *out);
MUST_CHECK int base64_decode(struct bytes encoded, struct text *out);
