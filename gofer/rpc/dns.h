/* The workload's DNS queries, and our answers to them. Pure functions over distrusted bytes. */
#pragma once

#include "gofer/rpc/ip_address.h"
#include "gofer/rpc/network_name.h"

#define DNS_ANSWER_MAX_BYTES 512

enum dns_type {
	DNS_TYPE_A = 1,
	DNS_TYPE_AAAA = 28,
};

struct dns_query {
	uint16_t id;
	uint16_t flags;
	uint16_t type;
	bool has_name; /* false if what it asks for is not an Internet host's name */
	struct network_name name;
	struct bytes question; /* points into the input */
};

/* Takes a standard query with one question, and ignores what follows that. Fails with -EBADMSG. */
MUST_CHECK int dns_query_parse(struct bytes message, struct dns_query *out);

static inline bool dns_asks_for_address(const struct dns_query *query)
{
	return query->has_name && (query->type == DNS_TYPE_A || query->type == DNS_TYPE_AAAA);
}

struct dns_answer {
	size_t length;
	uint8_t bytes[DNS_ANSWER_MAX_BYTES];
};

/* NXDOMAIN for a NULL `address`. If the query is for another type than the address's, the answer is empty. */
struct dns_answer dns_answer_make(const struct dns_query *query, const struct ip_address *address);

/* Whether the query is for localhost or a name beneath it, whose address `out` then gets. */
bool dns_is_for_localhost(const struct dns_query *query, struct ip_address *out);
