#include "gofer/rpc/dns.h"

#define FLAG_RESPONSE 0x8000U
#define FLAGS_OPERATION 0x7800U
#define FLAG_AUTHORITATIVE 0x0400U
#define FLAG_RECURSION_DESIRED 0x0100U
#define FLAG_RECURSION_AVAILABLE 0x0080U
#define CODE_NO_SUCH_NAME 3U
#define CLASS_INTERNET 1
#define OTHER_COUNTS_BYTES 6
#define WIRE_NAME_MAX_BYTES 255
/* A compression pointer to the question, which follows the header. */
#define POINTER_TO_QUESTION 0xc00cU
#define TIME_TO_LIVE_SECONDS 60

static int read_number(struct reader *reader, uint16_t *out)
{
	TRY(reader_u16(reader, out));
	*out = big_endian_16(*out);
	return 0;
}

static void write_number(struct writer *writer, uint16_t number)
{
	writer_u16(writer, big_endian_16(number));
}

/* A question comes first in its message, so nothing precedes it to which a pointer could lead. */
static int read_name(struct reader *reader, struct dns_query *query)
{
	uint8_t dotted[WIRE_NAME_MAX_BYTES - 1];
	struct writer writer = writer_over(dotted, sizeof dotted);
	bool label_has_dot = false;
	for (;;) {
		uint8_t length;
		struct bytes label;
		TRY(reader_u8(reader, &length));
		if (length == 0)
			break;
		if (length > LABEL_MAX_CHARACTERS)
			return -EBADMSG;
		TRY(reader_bytes(reader, length, &label));
		label_has_dot |= memchr(label.data, '.', label.length) != NULL;
		writer_bytes(&writer, label);
		writer_u8(&writer, '.');
	}
	struct bytes text;
	if (writer_finish(&writer, &text) < 0)
		return -EBADMSG;
	query->has_name = !label_has_dot && network_name_parse(text, &query->name) == 0;
	return 0;
}

int dns_query_parse(struct bytes message, struct dns_query *out)
{
	struct reader reader = reader_over(message);
	struct dns_query query = {0};
	uint16_t question_count;
	struct bytes other_counts;
	TRY(read_number(&reader, &query.id));
	TRY(read_number(&reader, &query.flags));
	TRY(read_number(&reader, &question_count));
	TRY(reader_bytes(&reader, OTHER_COUNTS_BYTES, &other_counts));
	if ((query.flags & (FLAG_RESPONSE | FLAGS_OPERATION)) || question_count != 1)
		return -EBADMSG;

	uint16_t class;
	query.question = reader.rest;
	TRY(read_name(&reader, &query));
	TRY(read_number(&reader, &query.type));
	TRY(read_number(&reader, &class));
	query.question.length -= reader.rest.length;
	query.has_name &= class == CLASS_INTERNET;
	*out = query;
	return 0;
}

static void write_record(struct writer *writer, uint16_t type, const struct ip_address *address)
{
	const size_t length = ip_bits(address) / 8;
	write_number(writer, POINTER_TO_QUESTION);
	write_number(writer, type);
	write_number(writer, CLASS_INTERNET);
	writer_u32(writer, big_endian_32(TIME_TO_LIVE_SECONDS));
	write_number(writer, length);
	writer_bytes(writer, (struct bytes){(const uint8_t *)(address + 1) - length, length});
}

struct dns_answer dns_answer_make(const struct dns_query *query, const struct ip_address *address)
{
	const bool has_record = address && query->type == (ip_is_v4(address) ? DNS_TYPE_A : DNS_TYPE_AAAA);
	struct dns_answer answer = {0};
	struct writer writer = writer_over(answer.bytes, sizeof answer.bytes);
	write_number(&writer, query->id);
	write_number(&writer, FLAG_RESPONSE | FLAG_AUTHORITATIVE | (query->flags & FLAG_RECURSION_DESIRED) |
	                              FLAG_RECURSION_AVAILABLE | (address ? 0 : CODE_NO_SUCH_NAME));
	write_number(&writer, 1);
	write_number(&writer, has_record);
	writer_u32(&writer, 0);
	writer_bytes(&writer, query->question);
	if (has_record)
		write_record(&writer, query->type, address);
	answer.length = writer.length;
	return answer;
}

bool dns_is_for_localhost(const struct dns_query *query, struct ip_address *out)
{
	const char *name = query->name.text;
	if (!query->has_name ||
	    (strcmp(name, "localhost") != 0 && !network_name_is_beneath(name, "localhost")))
		return false;
	*out = ip_loopback(query->type != DNS_TYPE_AAAA);
	return true;
}
