#include "gofer/rules/git_config.h"

#include <ctype.h>
#include <string.h>

#include "base/host.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define END (-1)

static int peek(const struct bytes *rest)
{
	return rest->length ? rest->data[0] : END;
}

static struct bytes take(struct bytes *rest, size_t length)
{
	const struct bytes taken = {rest->data, length};
	*rest = (struct bytes){rest->data + length, rest->length - length};
	return taken;
}

static bool take_if(struct bytes *rest, int wanted)
{
	if (peek(rest) != wanted)
		return false;
	take(rest, 1);
	return true;
}

static void blanks_skip(struct bytes *rest)
{
	while (take_if(rest, ' ') || take_if(rest, '\t') || take_if(rest, '\r'))
		continue;
}

static void line_skip(struct bytes *rest)
{
	while (peek(rest) != END && peek(rest) != '\n')
		take(rest, 1);
}

static struct bytes name_take(struct bytes *rest)
{
	size_t length = 0;
	while (length < rest->length && (isalnum(rest->data[length]) || rest->data[length] == '-'))
		length++;
	return take(rest, length);
}

/* Up to `last`, which a backslash escapes, or to the end of the line. */
static struct bytes escaped_take(struct bytes *rest, uint8_t last)
{
	size_t length = 0;
	while (length < rest->length && rest->data[length] != last && rest->data[length] != '\n')
		length += rest->data[length] == '\\' && length + 1 < rest->length ? 2 : 1;
	return take(rest, length);
}

/* [section], [section "subsection"] or [section.subsection], after its bracket. */
static int header_take(struct git_config_reader *reader)
{
	struct bytes *rest = &reader->rest;
	reader->section = name_take(rest);
	reader->subsection = (struct bytes){rest->data, 0};
	if (take_if(rest, '.')) {
		reader->subsection = escaped_take(rest, ']');
	} else if (peek(rest) != ']') {
		blanks_skip(rest);
		if (!take_if(rest, '"'))
			return -EBADMSG;
		reader->subsection = escaped_take(rest, '"');
		if (!take_if(rest, '"'))
			return -EBADMSG;
	}
	return take_if(rest, ']') ? 0 : -EBADMSG;
}

/* A backslash continues the line, but not in a comment. */
static struct bytes value_take(struct bytes *rest)
{
	const uint8_t *start = rest->data;
	for (bool is_quoted = false; peek(rest) != END && peek(rest) != '\n';) {
		const uint8_t byte = take(rest, 1).data[0];
		if (byte == '"') {
			is_quoted = !is_quoted;
		} else if (byte == '\\') {
			take_if(rest, '\r');
			take(rest, rest->length > 0);
		} else if (!is_quoted && (byte == '#' || byte == ';')) {
			line_skip(rest);
		}
	}
	return (struct bytes){start, rest->data - start};
}

static int setting_take(struct git_config_reader *reader, struct git_setting *out)
{
	struct bytes *rest = &reader->rest;
	const struct bytes key = name_take(rest);
	blanks_skip(rest);
	if (!key.length || !(take_if(rest, '=') || peek(rest) == '\n' || peek(rest) == END))
		return -EBADMSG;
	*out = (struct git_setting){reader->section, reader->subsection, key, value_take(rest)};
	return 1;
}

int git_config_next(struct git_config_reader *reader, struct git_setting *out)
{
	struct bytes *rest = &reader->rest;
	const size_t mark_length = strlen(BYTE_ORDER_MARK);
	if (rest->length >= mark_length && memcmp(rest->data, BYTE_ORDER_MARK, mark_length) == 0)
		take(rest, mark_length);

	int result = 0;
	while (result == 0 && peek(rest) != END) {
		if (isspace(peek(rest)))
			take(rest, 1);
		else if (peek(rest) == '#' || peek(rest) == ';')
			line_skip(rest);
		else
			result = take_if(rest, '[') ? header_take(reader) : setting_take(reader, out);
	}
	if (result < 0)
		line_skip(rest);
	return result;
}

bool git_name_is(struct bytes name, const char *wanted)
{
	return name.length == strlen(wanted) &&
	       strncasecmp((const char *)name.data, wanted, name.length) == 0;
}

/* Returns END where the line is continued. */
static int escape_take(struct bytes *rest)
{
	take_if(rest, '\r');
	const int byte = peek(rest);
	take(rest, byte != END);
	return byte == '\n' ? END : byte == 'n' ? '\n' : byte == 't' ? '\t' : byte == 'b' ? '\b' : byte;
}

int git_value_decode(struct bytes value, char *buffer, size_t capacity)
{
	size_t length = 0;
	size_t without_blanks = 0;
	blanks_skip(&value);
	for (bool is_quoted = false; value.length;) {
		int byte = take(&value, 1).data[0];
		if (!is_quoted && (byte == '#' || byte == ';'))
			break;
		const bool is_blank = !is_quoted && isspace(byte);
		if (byte == '"') {
			is_quoted = !is_quoted;
			byte = END;
		} else if (byte == '\\') {
			byte = escape_take(&value);
		}
		if (length + 1 >= capacity)
			return -ENAMETOOLONG;
		if (byte != END)
			buffer[length++] = (char)byte;
		if (!is_blank)
			without_blanks = length;
	}
	buffer[without_blanks] = '\0';
	return 0;
}

long git_config_load(int fd, uint8_t **out)
{
	static uint8_t text[GIT_CONFIG_MAX_BYTES + 1];
	size_t length = 0;
	while (length < sizeof text) {
		const long count =
		        TRY(host_call(SYS_pread64, fd, text + length, sizeof text - length, length));
		if (count == 0) {
			*out = text;
			return length;
		}
		length += count;
	}
	return -EFBIG;
}
