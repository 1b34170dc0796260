#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"
#include "base/text.h"
#include "launcher/refuse.h"
#include "runsc-compat/host/files.h"
#include "runsc-compat/spec/field.h"

#define DOCUMENT_MAX_DEPTH 32

struct document_block {
	struct document_block *older;
	alignas(max_align_t) uint8_t data[];
};

static size_t line_at(struct bytes text, size_t offset)
{
	size_t line = 1;
	for (size_t i = 0; i < MIN(offset, text.length); i++)
		line += text.data[i] == '\n';
	return line;
}

/* json-c cuts a key at a NUL, so that one could take another's place. Returns its offset, or the length. */
static size_t nul_in_key_find(struct bytes text)
{
	static const char escape[] = "\\u0000";
	size_t found = text.length;
	char quote = '\0'; /* json-c takes either kind around a key */
	for (size_t i = 0; i < text.length; i++) {
		const char letter = text.data[i];
		if (quote && letter == '\\') {
			if (text.length - i >= strlen(escape) &&
			    memcmp(text.data + i, escape, strlen(escape)) == 0)
				found = i;
			i++;
		} else if (quote) {
			quote = letter == quote ? '\0' : quote;
		} else if (letter == '"' || letter == '\'') {
			quote = letter;
			found = text.length;
		} else if (letter == ':' && found < text.length) {
			return found;
		}
	}
	return text.length;
}

int document_parse(struct document *document, const char *name, struct bytes text)
{
	document->name = name;
	if (text.length > DOCUMENT_MAX_BYTES)
		return REFUSE("%s is larger than %d bytes", name, DOCUMENT_MAX_BYTES);
	json_tokener *tokener = json_tokener_new_ex(DOCUMENT_MAX_DEPTH);
	if (!tokener)
		return REFUSE("out of memory");

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	document->root =
	        json_tokener_parse_ex(tokener, text.length ? (const char *)text.data : "", text.length);
	const enum json_tokener_error error = json_tokener_get_error(tokener);
	const size_t end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (error != json_tokener_success && end == 0 && text.length > 0 && text.data[0] >= 0x80)
		return REFUSE("%s is not valid JSON: save it as UTF-8 without a byte order mark", name);
	if (error != json_tokener_success || end < text.length)
		return REFUSE("%s is not valid JSON: line %zu: %s", name, line_at(text, end),
		              error == json_tokener_continue  ? "unexpected end of data"
		              : error == json_tokener_success ? "unexpected character"
		                                              : json_tokener_error_desc(error));
	if (!json_object_is_type(document->root, json_type_object))
		return REFUSE("%s: expected a JSON object", name);
	const size_t nul = nul_in_key_find(text);
	if (nul < text.length)
		return REFUSE("%s: line %zu: a key contains a NUL character", name, line_at(text, nul));
	return 0;
}

int document_load(struct document *document, const char *path)
{
	const bool is_stdin = strcmp(path, "-") == 0;
	const char *name = string_pool_printf(&document->strings, "%s", is_stdin ? "stdin" : path);
	OWNED(text) text = {0};
	const int error = is_stdin ? stream_read(STDIN_FILENO, DOCUMENT_MAX_BYTES, &text)
	                           : file_read_whole(AT_FDCWD, path, DOCUMENT_MAX_BYTES, &text);
	if (error < 0)
		return REFUSE("cannot read %s: %s", name, error_text(error));
	return document_parse(document, name, bytes_of_text(&text));
}

void *document_array(struct document *document, size_t count, size_t size)
{
	size_t total;
	if (multiply_overflows(count, size, &total) ||
	    add_overflows(total, sizeof(struct document_block), &total))
		return NULL;
	struct document_block *block = memory_alloc(total);
	if (!block)
		return NULL;
	block->older = document->blocks;
	document->blocks = block;
	return block->data;
}

void document_cleanup(struct document *document)
{
	while (document->blocks) {
		struct document_block *block = document->blocks;
		document->blocks = block->older;
		memory_free(block);
	}
	json_object_put(document->root);
	string_pool_cleanup(&document->strings);
	*document = (struct document){0};
}
