/* The workload's DNS queries. Whatever is accepted has a canonical name, and an answer that holds its
 * question. */
#include "gofer/rpc/dns.h"
#include "tests/fuzz/fuzz.h"

#define HEADER_BYTES 12

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dns_query query;
	if (dns_query_parse((struct bytes){data, size}, &query) < 0)
		return 0;
	struct network_name again;
	CHECK(!query.has_name || (network_name_parse(bytes_of_string(query.name.text), &again) == 0 &&
	                          strcmp(again.text, query.name.text) == 0));

	struct ip_address address;
	const struct dns_answer answer =
	        dns_answer_make(&query, dns_is_for_localhost(&query, &address) ? &address : NULL);
	CHECK(answer.length >= HEADER_BYTES + query.question.length && answer.length < sizeof answer.bytes);
	CHECK(memcmp(answer.bytes + HEADER_BYTES, data + HEADER_BYTES, query.question.length) == 0);
	CHECK(dns_query_parse((struct bytes){answer.bytes, answer.length}, &query) == -EBADMSG);
	return 0;
}
