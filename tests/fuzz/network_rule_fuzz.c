/* Rules, pins, publications, proxies and hosts files. A destination that is printed as a rule allows itself.
 */
#include "gofer/net/hosts_file.h"
#include "gofer/net/rules/access.h"
#include "gofer/net/rules/proxy.h"
#include "tests/fuzz/fuzz.h"

static void check_suggested_rule(struct bytes text)
{
	struct destination destination = {0};
	if (authority_parse(text, &destination.host, &destination.port) < 0 || !destination.port ||
	    strcmp(destination.host.name.text, "localhost") == 0)
		return;
	struct rule_group group;
	const char *problem;
	const struct authority_text rule = authority_format(&destination.host, destination.port);
	CHECK(rule_parse(bytes_of_string(rule.text), &group, &problem) == 0);

	static struct access access = {.mode = NETWORK_ALLOWLIST};
	access.allowed = (struct rule_list){true, group.count, group.rules};
	CHECK(access_allows(&access, &destination));
	destination.port ^= 1;
	CHECK(!access_allows(&access, &destination));
	access.allowed.rules = NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes text = {data, size};
	struct rule_group group;
	struct pin pin;
	struct publication publication;
	struct proxy proxy;
	const char *problem = NULL;
	CHECK(rule_parse(text, &group, &problem) == 0 ? group.count > 0 : problem != NULL);
	IGNORE(pin_parse(text, &pin, &problem));
	IGNORE(publication_parse(text, &publication, &problem));
	IGNORE(proxy_parse(text, &proxy, &problem));
	proxy_is_bypassed(text, &(struct host){.name = {"api.test"}}, PORT_HTTPS);
	proxy_is_bypassed(text, &(struct host){.is_address = true}, PORT_HTTPS);

	struct ip_address addresses[2];
	CHECK(hosts_file_find(text, "api.test", addresses, 2) <= 2);
	check_suggested_rule(text);
	return 0;
}
