#include "launcher/secret/specification.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/containers.h"
#include "gofer/net/rules/host.h"

#define HTTPS_PORT 443
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

/* These steer or frame a request, or are taken out of it. */
static const char *const reserved_headers[] = {
        "Host",  "Content-Length",    "Transfer-Encoding", "Connection", "Upgrade", "Accept-Encoding",
        "Range", "Sec-WebSocket-Key",
};

static const char *string_of(struct string_pool *pool, struct bytes text)
{
	return string_pool_printf(pool, "%.*s", (int)text.length, (const char *)text.data);
}

static bool consists_of(const char *text, const char *characters)
{
	return text[0] && !text[strspn(text, characters)];
}

/* These return the problem, or NULL. */

static const char *list_add(struct secret_list *list, const char *item)
{
	if (list->count == SECRET_LIST_MAX_ITEMS)
		return "a key is repeated more than 16 times; give the secret again with the rest";
	list->items[list->count++] = item;
	return NULL;
}

static const char *header_add(struct secret_list *headers, const char *name)
{
	if (!consists_of(name, LETTERS DIGITS "-_."))
		return "header= takes the name of one header, such as header=X-Token";
	for (size_t i = 0; i < ARRAY_SIZE(reserved_headers); i++)
		if (strcasecmp(name, reserved_headers[i]) == 0)
			return "header= names a header that steers the request; name one that carries "
			       "credentials";
	return list_add(headers, name);
}

static const char *method_add(struct string_pool *pool, struct secret_list *methods, const char *name)
{
	char upper_case[sizeof "UPDATEREDIRECTREF"] = {0};
	if (!consists_of(name, LETTERS "-") || strlen(name) >= sizeof upper_case)
		return "method= takes one method; repeat it for more, as in method=GET,method=HEAD";
	for (size_t i = 0; name[i]; i++)
		upper_case[i] = toupper(name[i]);
	return list_add(methods, string_pool_printf(pool, "%s", upper_case));
}

static const char *path_add(struct secret_list *prefixes, const char *prefix)
{
	if (prefix[0] != '/' || !consists_of(prefix, LETTERS DIGITS "/-._~!$&'()+;=:@%") ||
	    strstr(prefix, "/.."))
		return "path= takes the start of a URL's path, with no wildcard or query, such as path=/v1/";
	return list_add(prefixes, prefix);
}

static const char *setting_apply(struct string_pool *pool, struct bytes setting,
                                 struct secret_specification *specification)
{
	if (text_drop_start(&setting, "header="))
		return header_add(&specification->rule.headers, string_of(pool, setting));
	if (text_drop_start(&setting, "method="))
		return method_add(pool, &specification->rule.methods, string_of(pool, setting));
	if (text_drop_start(&setting, "path="))
		return path_add(&specification->rule.path_prefixes, string_of(pool, setting));
	if (!text_drop_start(&setting, "file="))
		return "after each comma comes header=NAME, method=METHOD, path=PREFIX or file=PATH";
	if (!setting.length || specification->file)
		return "file= takes one path, once";
	specification->file = string_of(pool, setting);
	return NULL;
}

static const char *place_parse(struct string_pool *pool, struct bytes place,
                               struct secret_specification *specification)
{
	struct bytes authority;
	if (!text_cut(&place, '@', &authority))
		return "use NAME@HOST, where NAME is the variable that holds the value";
	specification->name = string_of(pool, place);
	if (!consists_of(specification->name, LETTERS DIGITS "_") || isdigit(specification->name[0]))
		return "what precedes the @ is not the name of a variable; give its name, not its value";

	struct host host;
	uint16_t port;
	if (authority_parse(authority, &host, &port) < 0)
		return "after the @ comes one host and perhaps a port, with no scheme, path, wildcard or "
		       "preset";
	specification->allow_rule = string_pool_printf(pool, "%s", authority_format(&host, port).text);
	specification->rule.host = string_pool_printf(pool, "%s", host.name.text);
	specification->rule.port = port ? port : HTTPS_PORT;
	return NULL;
}

int secret_specification_parse(struct string_pool *pool, struct bytes text, struct secret_specification *out,
                               const char **problem)
{
	struct secret_specification specification = {0};
	struct bytes rest;
	bool has_more = text_cut(&text, ',', &rest);
	const char *found = place_parse(pool, text, &specification);
	while (has_more && !found) {
		text = rest;
		has_more = text_cut(&text, ',', &rest);
		found = setting_apply(pool, text, &specification);
	}

	if (found) {
		*problem = found;
		return -EINVAL;
	}
	*out = specification;
	return 0;
}
