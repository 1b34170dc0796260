/*
 * A policy's YAML as a flat list of keys and values, whatever they mean. The bytes are distrusted: there are
 * no aliases to expand, and no nesting beyond what a policy needs.
 */
#pragma once

#include "base/bytes.h"
#include "launcher/string_pool.h"

#define OUTLINE_MAX_ENTRIES 16384

enum outline_kind {
	OUTLINE_KEY,   /* of the top mapping; what follows up to the next is its value */
	OUTLINE_VALUE, /* `key: text` */
	OUTLINE_ITEM,  /* `key: [text]` */
	OUTLINE_PAIR,  /* `key: {name: text}`, or `key: [name: text]` */
};

struct outline_entry {
	enum outline_kind kind;
	const char *name; /* of a pair */
	const char *text;
	bool is_plain; /* neither quoted nor a block, so YAML would take "", "~" and "null" for no value */
	size_t line;
};

/* `OWNED(outline) outline = {0};` */
struct outline {
	struct outline_entry *entries;
	uint32_t count;
};

/* Strings go into the pool. Explains a failure on stderr, under `file_name`. */
MUST_CHECK int outline_parse(const char *file_name, struct bytes yaml, struct string_pool *pool,
                             struct outline *outline);
void outline_cleanup(struct outline *outline);
