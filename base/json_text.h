/* Distrusted bytes as a quoted string that is valid JSON and YAML, and that no terminal acts on. */
#pragma once

#include "base/bytes.h"

/* The most that one byte can become. */
#define JSON_TEXT_MAX_GROWTH 6

/* A byte that is no part of valid UTF-8 becomes the four characters \xNN. */
void json_text_write(struct writer *writer, struct bytes text);
