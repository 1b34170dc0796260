#include "gofer/net/rules/rule.h"

#include "base/containers.h"

#define FAIL(text) (*problem = (text), -EINVAL)
#define BAD_PORT "the port is not a number from 1 to 65535"

static const struct preset {
	const char *name;
	const char *rules[PRESET_MAX_RULES];
} presets[] = {
        {"@crates", {"crates.io", "index.crates.io", "static.crates.io"}},
        {"@debian", {"deb.debian.org", "security.debian.org", "cdn-fastly.deb.debian.org"}},
        {"@github",
         {"github.com", "github.com:22", "api.github.com", "codeload.github.com", "*.githubusercontent.com"}},
        {"@go", {"proxy.golang.org", "sum.golang.org"}},
        {"@maven", {"repo.maven.apache.org", "repo1.maven.org"}},
        {"@npm", {"registry.npmjs.org", "registry.yarnpkg.com"}},
        {"@pypi", {"pypi.org", "files.pythonhosted.org"}},
};

int prefix_parse(struct bytes text, struct ip_prefix *out)
{
	struct bytes length_text;
	const bool has_length = text_cut(&text, '/', &length_text);
	struct ip_address address;
	TRY(address_parse(text, &address));

	/* ::ffff:a.b.c.d is written as IPv6, and counts its bits so. */
	const uint32_t written_bits = memchr(text.data, ':', text.length) ? IPV6_BITS : IPV4_BITS;
	const uint32_t fixed_bits = written_bits - ip_bits(&address);
	uint32_t length = written_bits;
	if (has_length)
		TRY(decimal_parse(length_text, written_bits, &length));
	if (length < fixed_bits)
		return -EINVAL;
	*out = (struct ip_prefix){address, length - fixed_bits};
	return 0;
}

static bool has_bits_past_length(const struct ip_prefix *prefix)
{
	const uint8_t *bytes = (const uint8_t *)&prefix->address;
	for (unsigned bit = prefix->length + IPV6_BITS - ip_bits(&prefix->address); bit < IPV6_BITS; bit++)
		if (bytes[bit / 8] & (0x80 >> bit % 8))
			return true;
	return false;
}

static int parse_hosts(struct bytes text, struct rule *rule, const char **problem)
{
	if (prefix_parse(text, &rule->prefix) == 0) {
		rule->kind = RULE_PREFIX;
		return has_bits_past_length(&rule->prefix) ? FAIL("the address has bits set past its prefix "
		                                                  "length; give the network's own "
		                                                  "address, as in 10.1.0.0/16")
		                                           : 0;
	}
	rule->kind = text_drop_start(&text, "*.") ? RULE_SUBDOMAINS : RULE_NAME;
	if (memchr(text.data, '*', text.length))
		return FAIL(
		        "a wildcard is a whole first label, as in *.example.com; to allow every host, use "
		        "--network open");
	if (memchr(text.data, '%', text.length))
		return FAIL("an address cannot have a zone; leave out the % and what follows");
	if (network_name_parse(text, &rule->name) < 0)
		return FAIL(
		        "not a name, *.name, address, CIDR range or @preset; names are in ASCII, and IPv4 "
		        "addresses are four decimal numbers");
	if (rule->kind == RULE_NAME && strcmp(rule->name.text, "localhost") == 0)
		rule->kind = RULE_LOCALHOST;
	return 0;
}

static int parse_one(struct bytes text, struct rule *out, const char **problem)
{
	if (text.length == 0)
		return FAIL("the rule is empty; give HOST[:PORT]");
	if (memmem(text.data, text.length, "://", strlen("://")))
		return FAIL("a rule is not a URL; give only HOST[:PORT]");
	struct rule rule = {.transport = text_drop_end(&text, "/udp") ? TRANSPORT_UDP : TRANSPORT_TCP};
	if (authority_split(text, &text, &rule.port) < 0)
		return FAIL(BAD_PORT "; give HOST[:PORT], once for each port");
	if (rule.transport == TRANSPORT_UDP && !rule.port)
		return FAIL("UDP has no default port; give HOST:PORT/udp");
	TRY(parse_hosts(text, &rule, problem));
	*out = rule;
	return 0;
}

static int parse_preset(struct bytes text, struct rule_group *out, const char **problem)
{
	for (const struct preset *preset = presets; preset < presets + ARRAY_SIZE(presets); preset++) {
		if (text.length != strlen(preset->name) || memcmp(text.data, preset->name, text.length) != 0)
			continue;
		for (out->count = 0; out->count < PRESET_MAX_RULES && preset->rules[out->count]; out->count++)
			TRY(parse_one(bytes_of_string(preset->rules[out->count]), &out->rules[out->count],
			              problem));
		return 0;
	}
	return FAIL("no such preset; there are @crates, @debian, @github, @go, @maven, @npm and @pypi");
}

int rule_parse(struct bytes text, struct rule_group *out, const char **problem)
{
	if (text.length > 0 && text.data[0] == '@')
		return parse_preset(text, out, problem);
	TRY(parse_one(text, &out->rules[0], problem));
	out->count = 1;
	return 0;
}

int pin_parse(struct bytes text, struct pin *out, const char **problem)
{
	struct pin pin;
	struct bytes address;
	if (!text_cut(&text, ':', &address) || network_name_parse(text, &pin.name) < 0)
		return FAIL("it does not start with a host's name; give NAME:ADDRESS");
	if (strcmp(pin.name.text, "localhost") == 0)
		return FAIL("localhost cannot be pinned; choose another name");
	if (address_parse(address, &pin.address) < 0)
		return FAIL("what follows the name is not an IPv4 or IPv6 address; give NAME:ADDRESS");
	*out = pin;
	return 0;
}

/* Cuts `text` at its last colon. */
static bool cut_last_part(struct bytes *text, struct bytes *part)
{
	const uint8_t *colon = text->length ? memrchr(text->data, ':', text->length) : NULL;
	if (!colon)
		return false;
	*part = (struct bytes){colon + 1, text->data + text->length - colon - 1};
	text->length = colon - text->data;
	return true;
}

int publication_parse(struct bytes text, struct publication *out, const char **problem)
{
	struct publication publication = {.outside.address = ip_loopback(true)};
	struct bytes inside_port;
	if (!cut_last_part(&text, &inside_port))
		return FAIL("two ports are needed; give [ADDRESS:]HOSTPORT:PORT, as in 8080:8080");
	struct bytes outside_port = text;
	if (cut_last_part(&text, &outside_port) && address_parse(text, &publication.outside.address) < 0)
		return FAIL("what comes before the ports is not an address; give [ADDRESS:]HOSTPORT:PORT");
	if (port_parse(outside_port, &publication.outside.port) < 0 ||
	    port_parse(inside_port, &publication.inside_port) < 0)
		return FAIL(BAD_PORT "; give [ADDRESS:]HOSTPORT:PORT");
	*out = publication;
	return 0;
}
