#include "launcher/policy/outline.h"

#include <string.h>
#include <yaml.h>

#include "base/memory.h"
#include "launcher/refuse.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define QUOTE_ADVICE "put a value that starts with * & ! % or @ in quotes"

struct walk {
	const char *file_name;
	struct bytes yaml;
	struct string_pool *pool;
	struct outline *outline;
	yaml_parser_t parser;
	yaml_event_t event; /* the current one */
};

static size_t walk_line(const struct walk *walk)
{
	return walk->event.start_mark.line + 1;
}

static int walk_refuse(const struct walk *walk, const char *complaint)
{
	return REFUSE("%s:%zu: %s", walk->file_name, walk_line(walk), complaint);
}

/* libyaml gives only an offset for a byte that it cannot decode. */
static int encoding_error_refuse(const struct walk *walk)
{
	size_t line = 1;
	for (size_t i = 0; i < walk->parser.problem_offset && i < walk->yaml.length; i++)
		line += walk->yaml.data[i] == '\n';
	return REFUSE("%s:%zu: %s; save the file as plain UTF-8 text", walk->file_name, line,
	              walk->parser.problem);
}

static const char *syntax_advice(const yaml_parser_t *parser)
{
	const char *context = parser->context ? parser->context : "";
	if (strstr(context, "alias") || strstr(context, "anchor") || strstr(context, "tag"))
		return "; " QUOTE_ADVICE;
	if (strstr(parser->problem, "tab") || strstr(parser->problem, "cannot start any token"))
		return "; indent with spaces, not tabs, and " QUOTE_ADVICE;
	if (strstr(context, "simple key") || strstr(parser->problem, "mapping values"))
		return "; write 'key: value', with a space after the colon, and check the line above";
	if (strstr(context, "block"))
		return "; check the indentation";
	return "";
}

static int syntax_error_refuse(const struct walk *walk)
{
	const yaml_parser_t *parser = &walk->parser;
	if (parser->error == YAML_MEMORY_ERROR)
		return REFUSE("out of memory");
	if (parser->error == YAML_READER_ERROR)
		return encoding_error_refuse(walk);

	/* The scanner notices an unclosed quote or a missing colon only further on. */
	const bool began_earlier =
	        parser->error == YAML_SCANNER_ERROR && parser->context && !strstr(parser->problem, "tab");
	const size_t line = (began_earlier ? parser->context_mark : parser->problem_mark).line + 1;
	return REFUSE("%s:%zu: not valid YAML: %s%s%s%s", walk->file_name, line, parser->problem,
	              parser->context ? " " : "", parser->context ? parser->context : "",
	              syntax_advice(parser));
}

static bool event_has_tag(const yaml_event_t *event)
{
	return (event->type == YAML_SCALAR_EVENT && event->data.scalar.tag) ||
	       (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.tag) ||
	       (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.tag);
}

/* Text that was copied from a web page has these, which YAML takes for letters. */
static bool event_has_stray_space(const yaml_event_t *event)
{
	return event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	       strstr((const char *)event->data.scalar.value, NO_BREAK_SPACE);
}

/* Returns the type of the next event. */
static int walk_next(struct walk *walk)
{
	yaml_event_delete(&walk->event);
	if (!yaml_parser_parse(&walk->parser, &walk->event))
		return syntax_error_refuse(walk);
	if (walk->event.type == YAML_ALIAS_EVENT || event_has_tag(&walk->event))
		return walk_refuse(walk, "a policy has no aliases or tags; " QUOTE_ADVICE);
	if (event_has_stray_space(&walk->event))
		return walk_refuse(walk,
		                   "there is a no-break space (U+00A0) here; use a plain one, or quotes");
	return (int)walk->event.type;
}

static int scalar_copy(struct walk *walk, const char **out)
{
	if (walk->event.type != YAML_SCALAR_EVENT)
		return walk_refuse(
		        walk,
		        "expected a single value here, not a list or a mapping; check the indentation, and "
		        "put a value that starts with [ or { in quotes");
	const char *text = (const char *)walk->event.data.scalar.value;
	if (strlen(text) != walk->event.data.scalar.length)
		return walk_refuse(walk, "a value cannot hold a NUL character");
	/* YAML would join what was meant as several values into one, which matches nothing. */
	if (walk->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && text[0] &&
	    walk->event.end_mark.line != walk->event.start_mark.line)
		return walk_refuse(
		        walk,
		        "this value goes on in the next line; several values need a list, with '- ' before "
		        "each at the same indentation, and a key needs a space after the colon");
	*out = string_pool_printf(walk->pool, "%s", text);
	return 0;
}

static int entry_add(struct walk *walk, enum outline_kind kind, const char *name)
{
	struct outline_entry entry = {.kind = kind, .name = name, .line = walk_line(walk)};
	TRY(scalar_copy(walk, &entry.text));
	entry.is_plain = walk->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	if (walk->outline->count == OUTLINE_MAX_ENTRIES)
		return walk_refuse(walk, "the policy has too many values");
	walk->outline->entries[walk->outline->count++] = entry;
	return 0;
}

static int pairs_read(struct walk *walk)
{
	while (TRY(walk_next(walk)) != YAML_MAPPING_END_EVENT) {
		const char *name;
		TRY(scalar_copy(walk, &name));
		TRY(walk_next(walk));
		TRY(entry_add(walk, OUTLINE_PAIR, name));
	}
	return 0;
}

static int value_read(struct walk *walk)
{
	const int type = TRY(walk_next(walk));
	if (type == YAML_MAPPING_START_EVENT)
		return pairs_read(walk);
	if (type != YAML_SEQUENCE_START_EVENT)
		return entry_add(walk, OUTLINE_VALUE, NULL);

	while (TRY(walk_next(walk)) != YAML_SEQUENCE_END_EVENT)
		TRY(walk->event.type == YAML_MAPPING_START_EVENT ? pairs_read(walk)
		                                                 : entry_add(walk, OUTLINE_ITEM, NULL));
	return 0;
}

static int document_read(struct walk *walk)
{
	const int type = TRY(walk_next(walk));
	if (type == YAML_SCALAR_EVENT && walk->event.data.scalar.length == 0)
		return 0;
	if (walk->outline->count > 0)
		return walk_refuse(walk, "a second YAML document starts here; remove the --- above it");
	if (type != YAML_MAPPING_START_EVENT)
		return walk_refuse(walk,
		                   "a policy is made of 'key: value' lines, and starts with 'version: 1'");

	while (TRY(walk_next(walk)) != YAML_MAPPING_END_EVENT) {
		TRY(entry_add(walk, OUTLINE_KEY, NULL));
		TRY(value_read(walk));
	}
	return 0;
}

static int stream_read(struct walk *walk)
{
	while (TRY(walk_next(walk)) != YAML_STREAM_END_EVENT)
		if (walk->event.type == YAML_DOCUMENT_START_EVENT)
			TRY(document_read(walk));
	return walk->pool->failed ? REFUSE("out of memory") : 0;
}

int outline_parse(const char *file_name, struct bytes yaml, struct string_pool *pool, struct outline *outline)
{
	struct walk walk = {.file_name = file_name, .yaml = yaml, .pool = pool, .outline = outline};
	outline->entries = memory_alloc_uninitialised(OUTLINE_MAX_ENTRIES * sizeof *outline->entries);
	if (!outline->entries || !yaml_parser_initialize(&walk.parser))
		return REFUSE("out of memory");
	yaml_parser_set_input_string(&walk.parser, yaml.data, yaml.length);
	const int error = stream_read(&walk);
	yaml_event_delete(&walk.event);
	yaml_parser_delete(&walk.parser);
	return error;
}

void outline_cleanup(struct outline *outline)
{
	memory_free(outline->entries);
	*outline = (struct outline){0};
}
