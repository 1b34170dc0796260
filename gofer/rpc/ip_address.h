/* An IP address of either version. An IPv4 address is kept in its mapped form, ::ffff:a.b.c.d. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/bytes.h"

#define IPV4_BITS 32
#define IPV6_BITS 128

struct ip_address {
	uint32_t words[4]; /* big-endian */
};

struct endpoint {
	struct ip_address address;
	uint16_t port; /* in the host's order */
};

static inline uint16_t big_endian_16(uint16_t value)
{
	return __builtin_bswap16(value);
}

static inline uint32_t big_endian_32(uint32_t value)
{
	return __builtin_bswap32(value);
}

/* Both take and give the big-endian form. */
static inline struct ip_address ip_from_v4(uint32_t address)
{
	return (struct ip_address){{0, 0, big_endian_32(0xffff), address}};
}

static inline uint32_t ip_to_v4(const struct ip_address *address)
{
	return address->words[3];
}

static inline bool ip_is_v4(const struct ip_address *address)
{
	return address->words[0] == 0 && address->words[1] == 0 && address->words[2] == big_endian_32(0xffff);
}

static inline bool ip_equal(const struct ip_address *a, const struct ip_address *b)
{
	return memcmp(a, b, sizeof *a) == 0;
}

/* 0.0.0.0 or :: */
static inline bool ip_is_any(const struct ip_address *address)
{
	return address->words[3] == 0 && (ip_is_v4(address) || ip_equal(address, &(struct ip_address){0}));
}

static inline struct ip_address ip_any(bool v4)
{
	return v4 ? ip_from_v4(0) : (struct ip_address){{0}};
}

static inline struct ip_address ip_loopback(bool v4)
{
	return v4 ? ip_from_v4(big_endian_32(0x7f000001)) : (struct ip_address){{0, 0, 0, big_endian_32(1)}};
}

/* 127.0.0.0/8 or ::1 */
static inline bool ip_is_loopback(const struct ip_address *address)
{
	const struct ip_address v6 = ip_loopback(false);
	return ip_is_v4(address) ? big_endian_32(address->words[3]) >> 24 == 0x7f : ip_equal(address, &v6);
}

/* Multicast, or 255.255.255.255. */
static inline bool ip_is_group(const struct ip_address *address)
{
	if (!ip_is_v4(address))
		return big_endian_32(address->words[0]) >> 24 == 0xff;
	return big_endian_32(address->words[3]) >> 28 == 0xe || address->words[3] == UINT32_MAX;
}

/* Big-endian. */
static inline uint32_t ipv4_netmask(uint8_t prefix_length)
{
	return prefix_length ? big_endian_32(UINT32_MAX << (IPV4_BITS - prefix_length)) : 0;
}

/* An address, and how many of its leading bits count, in its own version. */
struct ip_prefix {
	struct ip_address address;
	uint8_t length;
};

static inline uint8_t ip_bits(const struct ip_address *address)
{
	return ip_is_v4(address) ? IPV4_BITS : IPV6_BITS;
}

/* False for an address of the other version. */
bool ip_prefix_holds(const struct ip_prefix *prefix, const struct ip_address *address);

static inline bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && ip_equal(&a->address, &b->address);
}

struct ip_text {
	char text[sizeof "[ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255]"];
};

/* As inet_ntop prints it. */
struct ip_text ip_format(const struct ip_address *address);
/* The same, but IPv6 is in brackets, so that a port can follow. */
struct ip_text ip_format_bracketed(const struct ip_address *address);

#define ENDPOINT_WIRE_BYTES (sizeof(struct ip_address) + sizeof(uint16_t))

MUST_CHECK int reader_ip(struct reader *reader, struct ip_address *out);
MUST_CHECK int reader_endpoint(struct reader *reader, struct endpoint *out);
void writer_ip(struct writer *writer, const struct ip_address *address);
void writer_endpoint(struct writer *writer, const struct endpoint *endpoint);
