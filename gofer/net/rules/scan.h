/* Taking text apart without copying it. Pure functions over distrusted bytes. */
#pragma once

#include "base/bytes.h"

/*
 * Cuts `text` at the first `separator` and returns what follows. False, with nothing changed, if there is
 * none.
 */
bool text_cut(struct bytes *text, char separator, struct bytes *rest);
/* Removes `start` from the front of `text`, or `end` from its back, if it is there. */
bool text_drop_start(struct bytes *text, const char *start);
bool text_drop_end(struct bytes *text, const char *end);
/* Takes the next run of bytes that are not among `separators`. False if there is none. */
bool text_next_word(struct bytes *rest, const char *separators, struct bytes *word);
