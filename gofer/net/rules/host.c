#include "gofer/net/rules/host.h"

#include <arpa/inet.h>
#include <stdio.h>

int address_parse(struct bytes text, struct ip_address *out)
{
	const bool has_brackets = text_drop_start(&text, "[");
	char string[INET6_ADDRSTRLEN] = {0};
	if ((has_brackets && !text_drop_end(&text, "]")) || text.length == 0 ||
	    text.length >= sizeof string || memchr(text.data, '\0', text.length))
		return -EINVAL;
	memcpy(string, text.data, text.length);

	struct ip_address address = ip_from_v4(0);
	const bool is_v4 = !has_brackets && inet_pton(AF_INET, string, &address.words[3]) == 1;
	if (!is_v4 && inet_pton(AF_INET6, string, &address) != 1)
		return -EINVAL;
	*out = address;
	return 0;
}

int decimal_parse(struct bytes text, uint32_t most, uint32_t *out)
{
	if (text.length == 0 || (text.length > 1 && text.data[0] == '0'))
		return -EINVAL;
	uint64_t number = 0;
	for (size_t i = 0; i < text.length; i++) {
		if (text.data[i] < '0' || text.data[i] > '9')
			return -EINVAL;
		number = number * 10 + (text.data[i] - '0');
		if (number > most)
			return -EINVAL;
	}
	*out = number;
	return 0;
}

int port_parse(struct bytes text, uint16_t *out)
{
	uint32_t number;
	TRY(decimal_parse(text, UINT16_MAX, &number));
	if (number == 0)
		return -EINVAL;
	*out = number;
	return 0;
}

struct host host_of_address(const struct ip_address *address)
{
	struct host host = {.is_address = true, .address = *address};
	const struct ip_text shown = ip_format(address);
	memcpy(host.name.text, shown.text, sizeof shown.text);
	return host;
}

int host_parse(struct bytes text, struct host *out)
{
	struct host host = {0};
	if (address_parse(text, &host.address) == 0)
		host = host_of_address(&host.address);
	else
		TRY(network_name_parse(text, &host.name));
	*out = host;
	return 0;
}

int authority_split(struct bytes text, struct bytes *host, uint16_t *port)
{
	if (text.length == 0)
		return -EINVAL;
	const uint8_t *colon = memrchr(text.data, ':', text.length);
	const size_t before = colon ? (size_t)(colon - text.data) : 0;
	/*
	 * Any other colon belongs to an IPv6 address, unless that has ended with a bracket or a prefix
	 * length.
	 */
	const bool has_port = colon && (!memchr(text.data, ':', before) || memchr(text.data, ']', before) ||
	                                memchr(text.data, '/', before));
	uint16_t number = 0;
	if (has_port)
		TRY(port_parse((struct bytes){colon + 1, text.length - before - 1}, &number));
	*host = (struct bytes){text.data, has_port ? before : text.length};
	*port = number;
	return 0;
}

int authority_parse(struct bytes text, struct host *host, uint16_t *port)
{
	uint16_t number;
	TRY(authority_split(text, &text, &number));
	TRY(host_parse(text, host));
	*port = number;
	return 0;
}

struct authority_text authority_format(const struct host *host, uint16_t port)
{
	const struct ip_text bracketed = ip_format_bracketed(&host->address);
	const char *name = host->is_address ? bracketed.text : host->name.text;
	struct authority_text shown;
	if (port)
		snprintf(shown.text, sizeof shown.text, "%s:%u", name, port);
	else
		snprintf(shown.text, sizeof shown.text, "%s", name);
	return shown;
}
