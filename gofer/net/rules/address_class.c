#include "gofer/net/rules/address_class.h"

#include "base/containers.h"

#define BIG(word) __builtin_bswap32(word)
// clang-format off
#define V4(a, b, c, length) {{{0, 0, BIG(0xffff), BIG((uint32_t)(a) << 24 | (b) << 16 | (c) << 8)}}, length}
#define V6(a, b, c, d, length) {{{BIG(a), BIG(b), BIG(c), BIG(d)}}, length}
// clang-format on

/* The first match holds. */
static const struct {
	struct ip_prefix prefix;
	enum address_class class;
} ranges[] = {
        {V4(0, 0, 0, 8), ADDRESS_LOOPBACK},
        {V4(127, 0, 0, 8), ADDRESS_LOOPBACK},
        {V4(169, 254, 0, 16), ADDRESS_LINK_LOCAL},
        {V4(10, 0, 0, 8), ADDRESS_PRIVATE},
        {V4(100, 64, 0, 10), ADDRESS_PRIVATE}, /* shared by carriers, and by many VPNs */
        {V4(172, 16, 0, 12), ADDRESS_PRIVATE},
        {V4(192, 0, 0, 24), ADDRESS_PRIVATE}, /* protocol assignments */
        {V4(192, 168, 0, 16), ADDRESS_PRIVATE},
        {V4(198, 18, 0, 15), ADDRESS_PRIVATE}, /* benchmarks, and our synthetic addresses */
        {V4(240, 0, 0, 4), ADDRESS_PRIVATE},   /* reserved */
        {V6(0xfe800000, 0, 0, 0, 10), ADDRESS_LINK_LOCAL},
        {V6(0xfd000ec2, 0, 0, 0, 32), ADDRESS_LINK_LOCAL}, /* EC2's instance services */
        {V6(0xfc000000, 0, 0, 0, 7), ADDRESS_PRIVATE},
        {V6(0xfec00000, 0, 0, 0, 10), ADDRESS_PRIVATE}, /* site-local */
        {V6(0x20010000, 0, 0, 0, 32), ADDRESS_PRIVATE}, /* Teredo */
};

/* These end with an IPv4 address. */
static const struct ip_prefix carriers[] = {
        V6(0, 0, 0, 0, 96),          /* compatible, which includes :: and ::1 */
        V6(0, 0, 0xffff0000, 0, 96), /* translated */
        V6(0x0064ff9b, 0, 0, 0, 96), /* NAT64 */
};
static const struct ip_prefix local_nat64 = V6(0x0064ff9b, 0x00010000, 0, 0, 48);
static const struct ip_prefix six_to_four = V6(0x20020000, 0, 0, 0, 16);

static enum address_class classify_plain(struct ip_address address)
{
	if (ip_is_group(&address))
		return ADDRESS_GROUP;
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		if (ip_prefix_holds(&ranges[i].prefix, &address))
			return ranges[i].class;
	return ADDRESS_PUBLIC;
}

enum address_class address_classify(const struct ip_address *address)
{
	const enum address_class of_last_word = classify_plain(ip_from_v4(address->words[3]));
	for (size_t i = 0; i < ARRAY_SIZE(carriers); i++)
		if (ip_prefix_holds(&carriers[i], address))
			return of_last_word;
	/* A site chooses where in this range the IPv4 address lies, so none of it counts as public. */
	if (ip_prefix_holds(&local_nat64, address))
		return of_last_word == ADDRESS_PUBLIC ? ADDRESS_PRIVATE : of_last_word;
	if (ip_prefix_holds(&six_to_four, address))
		return classify_plain(
		        ip_from_v4(BIG(BIG(address->words[0]) << 16 | BIG(address->words[1]) >> 16)));
	return classify_plain(*address);
}

const char *address_class_name(enum address_class class)
{
	static const char *const names[] = {
	        [ADDRESS_PUBLIC] = "public",         [ADDRESS_PRIVATE] = "private",
	        [ADDRESS_LINK_LOCAL] = "link-local", [ADDRESS_LOOPBACK] = "loopback",
	        [ADDRESS_GROUP] = "multicast",
	};
	return names[class];
}
