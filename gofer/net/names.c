#include "gofer/net/names.h"

#include "base/containers.h"
#include "base/memory.h"
#include "gofer/net/context.h"
#include "gofer/net/report.h"
#include "gofer/rpc/network.h"

/* Past this many, the oldest name gives up its address. The rules are checked by name, so that is safe. */
#define NAMES_MAX 16384

struct known_name {
	struct network_name name;
	uint16_t slot;
	RB_ENTRY(known_name) link;
};

static RB_HEAD(name_tree, known_name) by_name;
static struct known_name *by_slot[NAMES_MAX];
static uint16_t next_slot;

static int name_compare(const struct known_name *a, const struct known_name *b)
{
	return strcmp(a->name.text, b->name.text);
}

DEFINE_TREE(name_tree, known_name, link, name_compare)

/* Returns its slot. */
static int name_remember(const struct network_name *name)
{
	struct known_name key = {.name = *name, .slot = next_slot};
	const struct known_name *found = RB_FIND(name_tree, &by_name, &key);
	if (found)
		return found->slot;

	TRY(audit_lookup(network_audit_log(), name->text));
	struct known_name **place = &by_slot[next_slot];
	if (*place)
		RB_REMOVE(name_tree, &by_name, *place);
	else
		*place = memory_new(struct known_name);
	if (!*place)
		return -ENOMEM;
	**place = key;
	RB_INSERT(name_tree, &by_name, *place);
	next_slot = (next_slot + 1) % NAMES_MAX;
	return key.slot;
}

static const struct known_name *name_at(const struct ip_address *address)
{
	const int32_t slot = synthetic_number(address) - SYNTHETIC_FIRST_NAME;
	return slot >= 0 && slot < NAMES_MAX ? by_slot[slot] : NULL;
}

static struct destination destination_of(const struct endpoint *remote, enum transport transport)
{
	const struct known_name *known = name_at(&remote->address);
	return (struct destination){known ? (struct host){.name = known->name}
	                                  : host_of_address(&remote->address),
	                            remote->port, transport};
}

bool names_are_served_at(const struct endpoint *remote, enum transport transport)
{
	if (remote->port != PORT_DNS || !access_filters(&context.access))
		return false;
	const struct destination destination = destination_of(remote, transport);
	const bool is_ours = synthetic_number(&remote->address) == SYNTHETIC_RESOLVER ||
	                     (context.access.loopback_is_own && ip_is_loopback(&remote->address));
	return is_ours || (destination.host.is_address && !access_allows(&context.access, &destination));
}

static int address_for(const struct dns_query *query, struct ip_address *out)
{
	if (!query->has_name)
		return -ENOENT;
	if (access_allows_lookup(&context.access, query->name.text) &&
	    (access_find_pin(&context.access, query->name.text) || !dns_is_for_localhost(query, out))) {
		/* Any other type is answered with no record, whatever the address. */
		const int slot = dns_asks_for_address(query) ? TRY(name_remember(&query->name)) : 0;
		*out = synthetic_address(SYNTHETIC_FIRST_NAME + slot);
		return 0;
	}
	if (dns_is_for_localhost(query, out))
		return 0;
	report_lookup_denied(query->name.text, dns_asks_for_address(query));
	return -EACCES;
}

int names_answer(struct bytes message, struct dns_answer *out)
{
	struct dns_query query;
	struct ip_address address;
	TRY(dns_query_parse(message, &query));
	*out = dns_answer_make(&query, address_for(&query, &address) == 0 ? &address : NULL);
	return 0;
}

long names_answer_stream(struct bytes input, struct text *answers)
{
	struct reader reader = reader_over(input);
	for (;;) {
		const size_t used = input.length - reader.rest.length;
		uint16_t length;
		struct bytes query;
		if (reader_u16(&reader, &length) < 0 ||
		    reader_bytes(&reader, big_endian_16(length), &query) < 0)
			return (long)used;
		struct dns_answer answer;
		if (names_answer(query, &answer) < 0)
			return -ECONNRESET;
		length = big_endian_16(answer.length);
		text_append(answers, (struct bytes){(const uint8_t *)&length, sizeof length});
		text_append(answers, (struct bytes){answer.bytes, answer.length});
	}
}

static bool is_on_synthetic_link(const struct ip_address *address)
{
	const int32_t number = synthetic_number(address);
	const struct ip_address own_v6 = synthetic_v6(SYNTHETIC_SELF);
	return !context_is_container() &&
	       (number == SYNTHETIC_SELF || number == SYNTHETIC_RESOLVER || ip_equal(address, &own_v6));
}

int names_admit(const struct endpoint *remote, enum transport transport, struct destination *out)
{
	const struct destination destination = destination_of(remote, transport);
	const bool is_sandboxes_own = is_on_synthetic_link(&remote->address);
	if (!is_sandboxes_own && access_allows(&context.access, &destination)) {
		*out = destination;
		return 0;
	}
	/* That is a closed port of the sandbox's own, as programs meet while they wait for a server. */
	if (is_sandboxes_own || ip_is_loopback(&remote->address))
		return -ECONNREFUSED;
	report_denied(&destination);
	return -EACCES;
}
