/* UTF-8 in distrusted bytes, for whatever shows them to a person. */
#pragma once

#include "base/bytes.h"

/* The length of the character that `text`, which is not empty, starts with; 0 if it is malformed. */
size_t utf8_decode(struct bytes text, uint32_t *out);
/* Whether a terminal would act on it: the controls, and what breaks or reorders a line. */
bool character_is_control(uint32_t code);
