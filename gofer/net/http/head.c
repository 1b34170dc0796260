#include "gofer/net/http/head.h"

#include <string.h>
#include <strings.h>

#include "base/math.h"
#include "gofer/net/rules/scan.h"

#define VERSION_PREFIX "HTTP/1."
#define STATUS_DIGITS 3
#define STATUS_MIN 100
#define DELETE 0x7f

static struct bytes bytes_after(struct bytes text, size_t count)
{
	return (struct bytes){text.data + count, text.length - count};
}

/* Moves what precedes the first `separator` from `rest` to `before`, and drops the separator. */
static bool split_at(struct bytes *rest, char separator, struct bytes *before)
{
	struct bytes start = *rest;
	if (!text_cut(&start, separator, rest))
		return false;
	*before = start;
	return true;
}

static bool is_blank(uint8_t byte)
{
	return byte == ' ' || byte == '\t';
}

static struct bytes blanks_trim(struct bytes text)
{
	while (text.length && is_blank(text.data[0]))
		text = bytes_after(text, 1);
	while (text.length && is_blank(text.data[text.length - 1]))
		text.length--;
	return text;
}

static bool is_digit(uint8_t byte)
{
	return byte >= '0' && byte <= '9';
}

bool http_is_token(struct bytes text)
{
	for (size_t i = 0; i < text.length; i++) {
		const uint8_t byte = text.data[i];
		const bool is_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
		if (!is_letter && !is_digit(byte) && !(byte && strchr("!#$%&'*+-.^_`|~", byte)))
			return false;
	}
	return text.length > 0;
}

bool http_text_is(struct bytes text, const char *wanted)
{
	return text.length == strlen(wanted) &&
	       (!text.length || strncasecmp((const char *)text.data, wanted, text.length) == 0);
}

bool http_text_is_among(struct bytes text, const char *const *wanted, size_t wanted_count)
{
	for (size_t i = 0; i < wanted_count; i++)
		if (http_text_is(text, wanted[i]))
			return true;
	return false;
}

int http_digit_value(uint8_t byte)
{
	if (byte >= '0' && byte <= '9')
		return byte - '0';
	if (byte >= 'a' && byte <= 'f')
		return byte - 'a' + 10;
	if (byte >= 'A' && byte <= 'F')
		return byte - 'A' + 10;
	return -EBADMSG;
}

/* The next line, without its CRLF. It holds no control character but tabs. */
static int line_take(struct bytes *rest, struct bytes *out)
{
	for (size_t i = 0; i < rest->length; i++) {
		const uint8_t byte = rest->data[i];
		if ((byte >= ' ' && byte != DELETE) || byte == '\t')
			continue;
		if (byte != '\r')
			return -EBADMSG;
		if (i + 1 == rest->length)
			break;
		if (rest->data[i + 1] != '\n')
			return -EBADMSG;
		*out = (struct bytes){rest->data, i};
		*rest = bytes_after(*rest, i + 2);
		return 0;
	}
	return -EAGAIN;
}

static int version_parse(struct bytes text, uint8_t *minor_version)
{
	const size_t prefix_length = strlen(VERSION_PREFIX);
	if (text.length != prefix_length + 1 || memcmp(text.data, VERSION_PREFIX, prefix_length) != 0)
		return -EBADMSG;
	if (text.data[prefix_length] != '0' && text.data[prefix_length] != '1')
		return -EBADMSG;
	*minor_version = text.data[prefix_length] - '0';
	return 0;
}

/* METHOD SP TARGET SP VERSION */
static int request_line_take(struct bytes *rest, struct http_head *head)
{
	struct bytes line;
	TRY(line_take(rest, &line));
	if (!split_at(&line, ' ', &head->method) || !split_at(&line, ' ', &head->target))
		return -EBADMSG;
	if (!http_is_token(head->method) || !head->target.length ||
	    memchr(head->target.data, '\t', head->target.length))
		return -EBADMSG;
	return version_parse(line, &head->minor_version);
}

/* VERSION SP STATUS [SP REASON] */
static int status_line_take(struct bytes *rest, struct http_head *head)
{
	struct bytes line;
	struct bytes version;
	TRY(line_take(rest, &line));
	if (!split_at(&line, ' ', &version))
		return -EBADMSG;
	TRY(version_parse(version, &head->minor_version));

	struct bytes status = line;
	if (split_at(&line, ' ', &status))
		head->reason = line;
	if (status.length != STATUS_DIGITS)
		return -EBADMSG;
	for (size_t i = 0; i < STATUS_DIGITS; i++) {
		if (!is_digit(status.data[i]))
			return -EBADMSG;
		head->status = head->status * 10 + (status.data[i] - '0');
	}
	return head->status < STATUS_MIN ? -EBADMSG : 0;
}

static int fields_take(struct bytes *rest, struct http_head *head)
{
	for (;;) {
		struct bytes line;
		TRY(line_take(rest, &line));
		if (!line.length)
			return 0;

		struct bytes name;
		if (!split_at(&line, ':', &name) || !http_is_token(name))
			return -EBADMSG;
		if (head->field_count == HTTP_HEAD_MAX_FIELDS)
			return -EMSGSIZE;
		head->fields[head->field_count++] = (struct http_field){name, blanks_trim(line)};
	}
}

static long head_parse(struct bytes input, int (*first_line_take)(struct bytes *, struct http_head *),
                       struct http_head *head)
{
	memset(head, 0, offsetof(struct http_head, fields));
	input.length = MIN(input.length, HTTP_HEAD_MAX_BYTES);

	struct bytes rest = input;
	int error = first_line_take ? first_line_take(&rest, head) : 0;
	if (!error)
		error = fields_take(&rest, head);
	if (error == -EAGAIN && input.length == HTTP_HEAD_MAX_BYTES)
		return -EMSGSIZE;
	return error ? error : (long)(input.length - rest.length);
}

long http_request_parse(struct bytes input, struct http_head *out)
{
	return head_parse(input, request_line_take, out);
}

long http_response_parse(struct bytes input, struct http_head *out)
{
	return head_parse(input, status_line_take, out);
}

long http_trailer_parse(struct bytes input, struct http_head *out)
{
	return head_parse(input, NULL, out);
}

int http_field_find(const struct http_head *head, const char *name, struct bytes *out)
{
	const struct http_field *found = NULL;
	for (size_t i = 0; i < head->field_count; i++) {
		if (!http_text_is(head->fields[i].name, name))
			continue;
		if (found)
			return -EBADMSG;
		found = &head->fields[i];
	}
	if (!found)
		return -ENOENT;
	*out = found->value;
	return 0;
}

static bool list_holds(struct bytes list, const char *item)
{
	struct bytes first;
	while (split_at(&list, ',', &first))
		if (http_text_is(blanks_trim(first), item))
			return true;
	return http_text_is(blanks_trim(list), item);
}

bool http_field_lists(const struct http_head *head, const char *name, const char *item)
{
	for (size_t i = 0; i < head->field_count; i++)
		if (http_text_is(head->fields[i].name, name) && list_holds(head->fields[i].value, item))
			return true;
	return false;
}

/* A server believes a URL in the target over the Host field. */
static bool url_has_authority(struct bytes url, struct bytes authority)
{
	struct bytes scheme;
	if (!split_at(&url, ':', &scheme) || !(http_text_is(scheme, "http") || http_text_is(scheme, "https")))
		return false;
	if (url.length < 2 + authority.length || memcmp(url.data, "//", 2) != 0 ||
	    memcmp(url.data + 2, authority.data, authority.length) != 0)
		return false;
	const struct bytes path = bytes_after(url, 2 + authority.length);
	return !path.length || path.data[0] == '/';
}

int http_request_authority(const struct http_head *head, struct bytes *out)
{
	struct bytes host;
	if (http_field_find(head, "Host", &host) < 0 || !host.length)
		return -EBADMSG;
	if (head->target.data[0] != '/' && !http_text_is(head->target, "*") &&
	    !url_has_authority(head->target, host))
		return -EBADMSG;
	*out = host;
	return 0;
}
