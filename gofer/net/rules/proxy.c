#include "gofer/net/rules/proxy.h"

#include <ctype.h>
#include <stdlib.h>

#include "gofer/net/rules/rule.h"

#define ESCAPE_BYTES 3

static int credentials_decode(struct bytes text, struct proxy *proxy)
{
	struct writer writer = writer_over(proxy->credentials, sizeof proxy->credentials);
	for (size_t i = 0; i < text.length; i++) {
		const uint8_t *here = text.data + i;
		if (*here == '%' && text.length - i >= ESCAPE_BYTES && isxdigit(here[1]) &&
		    isxdigit(here[2])) {
			writer_u8(&writer, strtoul((char[]){(char)here[1], (char)here[2], '\0'}, NULL, 16));
			i += ESCAPE_BYTES - 1;
		} else {
			writer_u8(&writer, *here);
		}
	}
	if (!memchr(text.data, ':', text.length))
		writer_u8(&writer, ':');
	struct bytes decoded;
	TRY(writer_finish(&writer, &decoded));
	proxy->credentials_length = decoded.length;
	return 0;
}

int proxy_parse(struct bytes text, struct proxy *out, const char **problem)
{
	*problem = "not a proxy's address; give http://[USER:PASSWORD@]HOST[:PORT]";
	if (!text_drop_start(&text, "http://"))
		text_drop_start(&text, "HTTP://");
	text_drop_end(&text, "/");
	if (text.length == 0)
		return -EINVAL;
	if (memmem(text.data, text.length, "://", strlen("://"))) {
		*problem = "only an http:// proxy can be used; name one, or unset the variable";
		return -EINVAL;
	}

	struct proxy proxy = {0};
	const uint8_t *at_sign = memrchr(text.data, '@', text.length);
	if (at_sign) {
		const size_t length = at_sign - text.data;
		if (credentials_decode((struct bytes){text.data, length}, &proxy) < 0)
			return -EINVAL;
		text = (struct bytes){at_sign + 1, text.length - length - 1};
	}
	TRY(authority_parse(text, &proxy.host, &proxy.port));
	if (!proxy.port)
		proxy.port = PORT_HTTP;
	*out = proxy;
	return 0;
}

static bool entry_matches(struct bytes entry, const struct host *host, uint16_t port)
{
	uint16_t listed_port;
	if (authority_split(entry, &entry, &listed_port) < 0 || (listed_port && listed_port != port))
		return false;
	if (text_drop_start(&entry, "*") && entry.length == 0)
		return true;
	struct ip_prefix prefix;
	if (host->is_address)
		return prefix_parse(entry, &prefix) == 0 && ip_prefix_holds(&prefix, &host->address);
	text_drop_start(&entry, ".");
	struct network_name name;
	return network_name_parse(entry, &name) == 0 && (strcmp(host->name.text, name.text) == 0 ||
	                                                 network_name_is_beneath(host->name.text, name.text));
}

bool proxy_is_bypassed(struct bytes no_proxy, const struct host *host, uint16_t port)
{
	struct bytes entry;
	while (text_next_word(&no_proxy, ", \t\n", &entry))
		if (entry_matches(entry, host, port))
			return true;
	return false;
}
