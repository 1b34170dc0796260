#include "gofer/rpc/ip_address.h"

#include <arpa/inet.h>

#include "base/math.h"

#define WORD_BITS 32

bool ip_prefix_holds(const struct ip_prefix *prefix, const struct ip_address *address)
{
	if (ip_is_v4(&prefix->address) != ip_is_v4(address))
		return false;
	int bits = prefix->length + IPV6_BITS - ip_bits(address);
	for (size_t word = 0; word < IPV6_BITS / WORD_BITS && bits > 0; word++, bits -= WORD_BITS)
		if ((prefix->address.words[word] ^ address->words[word]) & ipv4_netmask(MIN(bits, WORD_BITS)))
			return false;
	return true;
}

struct ip_text ip_format(const struct ip_address *address)
{
	struct ip_text shown = {0};
	if (ip_is_v4(address))
		inet_ntop(AF_INET, &address->words[3], shown.text, sizeof shown.text);
	else
		inet_ntop(AF_INET6, address, shown.text, sizeof shown.text);
	return shown;
}

struct ip_text ip_format_bracketed(const struct ip_address *address)
{
	struct ip_text shown = ip_format(address);
	if (!ip_is_v4(address)) {
		const size_t length = strlen(shown.text);
		memmove(shown.text + 1, shown.text, length);
		shown.text[0] = '[';
		shown.text[length + 1] = ']';
	}
	return shown;
}

int reader_ip(struct reader *reader, struct ip_address *out)
{
	struct bytes bytes;
	TRY(reader_bytes(reader, sizeof *out, &bytes));
	memcpy(out, bytes.data, sizeof *out);
	return 0;
}

int reader_endpoint(struct reader *reader, struct endpoint *out)
{
	struct endpoint endpoint;
	TRY(reader_ip(reader, &endpoint.address));
	TRY(reader_u16(reader, &endpoint.port));
	*out = endpoint;
	return 0;
}

void writer_ip(struct writer *writer, const struct ip_address *address)
{
	writer_bytes(writer, (struct bytes){(const uint8_t *)address, sizeof *address});
}

void writer_endpoint(struct writer *writer, const struct endpoint *endpoint)
{
	writer_ip(writer, &endpoint->address);
	writer_u16(writer, endpoint->port);
}
