#include "gofer/net/secret/scope.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/containers.h"

#define ESCAPE_BYTES 3

static const char *const usual_fields[] = {"Authorization", "X-Api-Key", "Api-Key"};

/* Many servers believe these over the request line. */
static const char *const method_fields[] = {"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"};
static const char *const path_fields[] = {"X-Original-URL", "X-Rewrite-URL"};

bool site_has_name(struct secret_site site, struct bytes name)
{
	if (name.length && name.data[name.length - 1] == '.')
		name.length--;
	return http_text_is(name, site.host);
}

bool site_has_authority(struct secret_site site, struct bytes authority)
{
	char port[sizeof ":65535"];
	const size_t port_length = snprintf(port, sizeof port, ":%u", site.port);
	if (authority.length > port_length &&
	    memcmp(authority.data + authority.length - port_length, port, port_length) == 0)
		authority.length -= port_length;

	if (!strchr(site.host, ':'))
		return site_has_name(site, authority);
	return authority.length > 2 && authority.data[0] == '[' &&
	       authority.data[authority.length - 1] == ']' &&
	       http_text_is((struct bytes){authority.data + 1, authority.length - 2}, site.host);
}

bool scope_has_site(const struct secret_rule *rule, struct secret_site site)
{
	return rule->port == site.port && strcmp(rule->host, site.host) == 0;
}

bool scope_has_field(const struct secret_rule *rule, struct bytes name)
{
	return http_text_is_among(name, usual_fields, ARRAY_SIZE(usual_fields)) ||
	       http_text_is_among(name, rule->headers.items, rule->headers.count);
}

static bool starts_with(struct bytes text, const char *prefix)
{
	return text.length >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* CGI servers read "_" in a field's name as "-". */
static bool name_resembles(struct bytes name, const char *wanted)
{
	if (name.length != strlen(wanted))
		return false;
	for (size_t i = 0; i < name.length; i++)
		if (strncasecmp(name.data[i] == '_' ? "-" : (const char *)&name.data[i], &wanted[i], 1) != 0)
			return false;
	return true;
}

static bool has_any_field(const struct http_head *request, const char *const *names, size_t name_count)
{
	for (size_t i = 0; i < request->field_count; i++)
		for (size_t j = 0; j < name_count; j++)
			if (name_resembles(request->fields[i].name, names[j]))
				return true;
	return false;
}

bool scope_fields_override(const struct http_head *fields)
{
	return has_any_field(fields, method_fields, ARRAY_SIZE(method_fields)) ||
	       has_any_field(fields, path_fields, ARRAY_SIZE(path_fields));
}

static bool method_is_listed(const struct secret_list *methods, const struct http_head *request)
{
	if (has_any_field(request, method_fields, ARRAY_SIZE(method_fields)))
		return false;
	for (uint32_t i = 0; i < methods->count; i++)
		if (request->method.length == strlen(methods->items[i]) &&
		    starts_with(request->method, methods->items[i]))
			return true;
	return false;
}

/* The byte that the escape at the start of `text` stands for. */
static int escape_decode(struct bytes text)
{
	if (text.length < ESCAPE_BYTES)
		return -EBADMSG;
	const int high = TRY(http_digit_value(text.data[1]));
	return high << 4 | TRY(http_digit_value(text.data[2]));
}

/* Whether the two bytes start one of the forms of an ASCII character that are too long for UTF-8. */
static bool starts_overlong_form(int first, int second)
{
	return first == 0xc0 || first == 0xc1 ||
	       ((second == 0x80 || second == 0x81) && (first == 0xe0 || first == 0xf0 || first >= 0xf8));
}

/*
 * Whether a server could take this path to lead upwards. Some decode twice, take a backslash for a slash,
 * stop at a NUL, drop ";parameters", or accept overlong UTF-8.
 */
static bool path_may_climb(struct bytes path)
{
	bool follows_separator = false;
	bool follows_leading_dot = false;
	int previous = 0;
	for (size_t i = 0; i < path.length; i++) {
		int byte = path.data[i];
		if (byte == '%') {
			byte = escape_decode((struct bytes){path.data + i, path.length - i});
			i += ESCAPE_BYTES - 1;
		}
		if (byte < ' ' || byte == '%' || starts_overlong_form(previous, byte) ||
		    (byte == '.' && follows_leading_dot))
			return true;
		previous = byte;
		follows_leading_dot = byte == '.' && follows_separator;
		follows_separator = byte == '/' || byte == '\\';
	}
	return false;
}

/* A prefix ends at the end of a segment: /v1 covers /v1 and /v1/a, but not /v10. */
static bool path_has_prefix(struct bytes path, const char *prefix)
{
	const size_t length = strlen(prefix);
	return length && starts_with(path, prefix) &&
	       (prefix[length - 1] == '/' || path.length == length || path.data[length] == '/');
}

static bool path_is_listed(const struct secret_list *prefixes, const struct http_head *request)
{
	struct bytes path = request->target;
	const uint8_t *query = memchr(path.data, '?', path.length);
	if (query)
		path.length = query - path.data;
	if (path_may_climb(path) || has_any_field(request, path_fields, ARRAY_SIZE(path_fields)))
		return false;

	for (uint32_t i = 0; i < prefixes->count; i++)
		if (path_has_prefix(path, prefixes->items[i]))
			return true;
	return false;
}

bool scope_has_request(const struct secret_rule *rule, const struct http_head *request)
{
	return (!rule->methods.count || method_is_listed(&rule->methods, request)) &&
	       (!rule->path_prefixes.count || path_is_listed(&rule->path_prefixes, request));
}
