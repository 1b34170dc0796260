/* Names, rules and the decisions made from them. All are pure functions: nothing here touches a network. */
#include "base/containers.h"
#include "gofer/net/rules/access.h"
#include "gofer/net/rules/address_class.h"
#include "gofer/net/rules/proxy.h"
#include "tests/unit/unit.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct network_settings settings;
static struct access access_under_test;

static struct ip_address address_of(const char *text)
{
	struct ip_address address;
	assert_int_equal(address_parse(bytes_of_string(text), &address), 0);
	return address;
}

static struct destination destination_of(const char *text)
{
	struct bytes rest = bytes_of_string(text);
	struct destination destination = {.transport = text_drop_end(&rest, "/udp") ? TRANSPORT_UDP
	                                                                            : TRANSPORT_TCP};
	assert_int_equal(authority_parse(rest, &destination.host, &destination.port), 0);
	return destination;
}

static struct network_list list_of(const char *const *rules)
{
	struct network_list list = {.applies = rules != NULL};
	for (; rules && *rules; rules++)
		list.rules[list.count++] = *rules;
	return list;
}

static void use(enum network_mode mode, const char *const *allowed, const char *const *narrowing)
{
	settings.mode = mode;
	settings.allowed = list_of(allowed);
	settings.narrowing = list_of(narrowing);
	access_cleanup(&access_under_test);
	assert_int_equal(access_init(&access_under_test, &settings), 0);
	settings = (struct network_settings){0};
}

static void expect(bool wanted, const char *const *destinations)
{
	for (; *destinations; destinations++) {
		const struct destination destination = destination_of(*destinations);
		if (access_allows(&access_under_test, &destination) != wanted)
			fail_msg("%s is %s", *destinations, wanted ? "denied" : "allowed");
	}
}

static bool may_resolve_to(const char *text)
{
	const struct destination destination = destination_of("a.test:443");
	const struct ip_address address = address_of(text);
	return access_allows_resolved(&access_under_test, &destination, &address);
}

static void names_have_one_form(UNUSED void **state)
{
	struct network_name name;
	assert_int_equal(network_name_parse(bytes_of_string("_Srv.A-1.Example.COM."), &name), 0);
	assert_string_equal(name.text, "_srv.a-1.example.com");
	for (const char *const *text =
	             LIST("", ".", "a..b", ".a", "a..", "a b", "a/b", "a%b", "-a", "b\xc3\xbc.test", "127.1",
	                  "0x7f000001", "2130706433", "1.2.3.04", "a.test\n", "*.test");
	     *text; text++)
		assert_int_equal(network_name_parse(bytes_of_string(*text), &name), -EINVAL);
	assert_int_equal(network_name_parse((struct bytes){(const uint8_t *)"a.test\0.b", 9}, &name),
	                 -EINVAL);
	assert_int_equal(network_name_parse((struct bytes){(const uint8_t *)"a.test", 7}, &name), -EINVAL);
}

static void names_have_limits(UNUSED void **state)
{
	uint8_t text[NAME_MAX_CHARACTERS + 1];
	struct network_name name;
	memset(text, 'a', sizeof text);
	assert_int_equal(network_name_parse((struct bytes){text, LABEL_MAX_CHARACTERS}, &name), 0);
	assert_int_equal(network_name_parse((struct bytes){text, LABEL_MAX_CHARACTERS + 1}, &name), -EINVAL);
	for (size_t i = LABEL_MAX_CHARACTERS; i < sizeof text; i += LABEL_MAX_CHARACTERS + 1)
		text[i] = '.';
	assert_int_equal(network_name_parse((struct bytes){text, NAME_MAX_CHARACTERS}, &name), 0);
	assert_int_equal(network_name_parse((struct bytes){text, sizeof text}, &name), -EINVAL);
}

static void malformed_rules_are_refused(UNUSED void **state)
{
	for (const char *const *text =
	             LIST("", ":", ":80", "a.test:", "a.test:0", "a.test:65536", "a.test:080", "a.test:+1",
	                  "a.test:1:2", "*", "*.", "*a.test", "a.*.test", "*.*.test", "*.1.2.3.4",
	                  "a.test/path", "http://a.test", "a.test/udp", "1.2.3", "1.2.3.4/33", "1.2.3.4/24",
	                  "1.2.3.0/", "[1.2.3.4]", "[::1", "::1]", "fe80::1%eth0", "[fe80::1%1]:80", "::/129",
	                  "::ffff:0:0/95", "@", "@pypi:443", "u@a.test");
	     *text; text++) {
		struct rule_group group;
		const char *problem = NULL;
		if (rule_parse(bytes_of_string(*text), &group, &problem) != -EINVAL || !problem)
			fail_msg("'%s' was accepted", *text);
	}
}

static void addresses_are_classified_in_every_form(UNUSED void **state)
{
	const char *const *const examples[] = {
	        [ADDRESS_PUBLIC] =
	                LIST("203.0.113.1", "172.15.255.255", "172.32.0.0", "100.128.0.0", "2001:db8::1",
	                     "::ffff:203.0.113.1", "64:ff9b::203.0.113.1", "2002:cb00:7101::"),
	        [ADDRESS_PRIVATE] =
	                LIST("10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.0.1", "100.64.0.1",
	                     "198.19.0.1", "240.0.0.1", "fc00::1", "fdff::1", "fec0::1", "::ffff:10.0.0.1",
	                     "64:ff9b::10.0.0.1", "64:ff9b:1::203.0.113.1", "2002:c0a8:1::", "2001::1"),
	        [ADDRESS_LINK_LOCAL] = LIST("169.254.169.254", "fe80::1", "febf::1", "::ffff:169.254.169.254",
	                                    "64:ff9b::a9fe:a9fe", "64:ff9b:1::a9fe:a9fe", "::169.254.169.254",
	                                    "2002:a9fe:a9fe::", "fd00:ec2::254"),
	        [ADDRESS_LOOPBACK] = LIST("127.0.0.1", "127.255.0.1", "0.0.0.0", "0.1.2.3", "::1",
	                                  "::", "::ffff:127.0.0.1", "::ffff:0.0.0.0", "64:ff9b::127.0.0.1",
	                                  "::ffff:0:127.0.0.1", "2002:7f00:1::"),
	        [ADDRESS_GROUP] = LIST("224.0.0.1", "255.255.255.255", "ff02::1"),
	};
	for (enum address_class kind = 0; kind < ARRAY_SIZE(examples); kind++)
		for (const char *const *text = examples[kind]; *text; text++) {
			const struct ip_address address = address_of(*text);
			assert_string_equal(address_class_name(address_classify(&address)),
			                    address_class_name(kind));
			use(NETWORK_ALLOWLIST, LIST("a.test"), NULL);
			assert_int_equal(may_resolve_to(*text), kind == ADDRESS_PUBLIC);
			use(NETWORK_OPEN, NULL, NULL);
			assert_int_equal(may_resolve_to(*text),
			                 kind == ADDRESS_PUBLIC || kind == ADDRESS_PRIVATE);
		}
}

static void a_list_allows_what_it_names(UNUSED void **state)
{
	use(NETWORK_ALLOWLIST,
	    LIST("a.test", "*.b.test:22", "10.1.0.0/16", "2001:db8::/32:81", "::ffff:192.168.0.0/120",
	         "localhost:5432", "c.test:123/udp", "@crates", "@debian", "@github", "@go", "@maven", "@npm",
	         "@pypi"),
	    NULL);
	expect(true,
	       LIST("A.test.:80", "a.test:443", "x.y.b.test:22", "10.1.255.1:443", "[::ffff:10.1.0.1]:80",
	            "[2001:db8::1]:81", "192.168.0.9:80", "127.0.0.1:5432", "[::1]:5432", "c.test:123/udp",
	            "github.com:22", "raw.githubusercontent.com:443", "files.pythonhosted.org:443"));
	expect(false, LIST("a.test:81", "a.test:443/udp", "x.a.test:80", "a.test.x:80", "b.test:22",
	                   "xb.test:22", "x.b.test:443", "10.2.0.1:443", "[2001:db9::1]:81", "192.168.1.9:80",
	                   "127.0.0.2:5432", "127.0.0.1:80", "c.test:123", "gist.github.com:443"));
	assert_true(may_resolve_to("10.1.0.1"));
	assert_false(may_resolve_to("127.0.0.1"));
	assert_true(access_allows_lookup(&access_under_test, "x.b.test"));
	assert_false(access_allows_lookup(&access_under_test, "b.test"));

	use(NETWORK_ALLOWLIST, NULL, NULL);
	expect(false, LIST("a.test:80", "203.0.113.1:443"));
}

static void a_wide_range_leaves_out_the_host(UNUSED void **state)
{
	use(NETWORK_ALLOWLIST,
	    LIST("0.0.0.0/0", "::/0", "128.0.0.0/1", "169.254.0.0/16:81", "127.0.0.0/8:81"), NULL);
	expect(true,
	       LIST("203.0.113.1:80", "10.0.0.1:80", "[2001:db8::1]:80", "169.254.1.1:81", "127.0.0.9:81"));
	expect(false, LIST("127.0.0.1:80", "0.0.0.0:80", "169.254.169.254:80", "[::1]:80", "[fe80::1]:80",
	                   "[64:ff9b::a9fe:a9fe]:80", "224.0.0.1:80", "a.test:80"));
}

static void open_leaves_out_the_host_unless_a_rule_names_it(UNUSED void **state)
{
	use(NETWORK_OPEN, LIST("localhost:81"), NULL);
	expect(true, LIST("a.test:1", "10.0.0.1:1/udp", "[2001:db8::1]:1", "127.0.0.1:81"));
	expect(false,
	       LIST("127.0.0.1:80", "0.0.0.0:80", "[::]:80", "169.254.169.254:80", "[fe80::1]:80/udp"));
}

static void a_second_list_can_only_narrow(UNUSED void **state)
{
	use(NETWORK_CONTAINER, LIST("*.a.test", "10.0.0.0/8"), LIST("x.a.test", "b.test", "0.0.0.0/0:443"));
	expect(true, LIST("x.a.test:443", "10.0.0.1:443", "127.0.0.1:9"));
	expect(false,
	       LIST("y.a.test:443", "b.test:443", "10.0.0.1:80", "192.168.0.1:443", "127.0.0.11:4000/udp"));
	assert_false(access_allows_lookup(&access_under_test, "b.test"));
	assert_false(may_resolve_to("192.168.0.1"));

	use(NETWORK_CONTAINER, LIST("a.test"), LIST(NULL));
	expect(false, LIST("a.test:443"));

	use(NETWORK_CONTAINER, NULL, LIST("a.test"));
	expect(true, LIST("a.test:443"));
	expect(false, LIST("b.test:443"));
	assert_false(may_resolve_to("169.254.169.254"));
}

static void a_name_leads_inward_only_if_both_lists_agree(UNUSED void **state)
{
	use(NETWORK_OPEN, NULL, LIST("a.test", "10.0.0.2", "169.254.1.1", "localhost"));
	assert_true(may_resolve_to("10.0.0.2"));
	assert_false(may_resolve_to("10.0.0.1") || may_resolve_to("169.254.1.1") || may_resolve_to("::1"));
	expect(true, LIST("a.test:443", "10.0.0.2:443"));
	expect(false, LIST("b.test:443", "203.0.113.1:443", "169.254.1.1:443", "127.0.0.1:443"));

	use(NETWORK_CONTAINER, LIST("a.test", "10.0.0.0/8"), LIST("a.test", "10.0.0.2"));
	assert_true(may_resolve_to("10.0.0.2"));
	assert_false(may_resolve_to("10.0.0.1"));
}

static void a_container_has_its_namespace(UNUSED void **state)
{
	use(NETWORK_CONTAINER, NULL, NULL);
	assert_false(access_filters(&access_under_test));
	expect(true, LIST("127.0.0.11:53/udp", "169.254.1.1:80", "203.0.113.1:1"));

	settings.loopback_is_hosts = true;
	use(NETWORK_CONTAINER, LIST("localhost:81"), NULL);
	expect(true, LIST("127.0.0.1:81"));
	expect(false, LIST("127.0.0.1:82"));
}

static void the_last_pin_holds(UNUSED void **state)
{
	settings =
	        (struct network_settings){.pin_count = 2, .pins = {"a.test:10.0.0.1", "A.TEST.:[fd00::1]"}};
	use(NETWORK_ALLOWLIST, LIST("[fd00::1]:81", "10.0.0.1:82"), NULL);
	expect(true, LIST("a.test:81"));
	expect(false, LIST("a.test:82", "b.test:81"));
}

static void publications_default_to_loopback(UNUSED void **state)
{
	struct publication publication;
	const char *problem;
	assert_int_equal(publication_parse(bytes_of_string("8080:80"), &publication, &problem), 0);
	assert_string_equal(ip_format(&publication.outside.address).text, "127.0.0.1");
	assert_int_equal(publication_parse(bytes_of_string("[::]:1:2"), &publication, &problem), 0);
	assert_string_equal(ip_format(&publication.outside.address).text, "::");
	assert_int_equal(publication.outside.port * 10 + publication.inside_port, 12);
	for (const char *const *text = LIST("80", ":80", "80:", "0:80", ":80:80", "a.test:80:80", "1:2/udp");
	     *text; text++)
		assert_int_equal(publication_parse(bytes_of_string(*text), &publication, &problem), -EINVAL);
}

static bool is_bypassed(const char *no_proxy, const char *text)
{
	const struct destination destination = destination_of(text);
	return proxy_is_bypassed(bytes_of_string(no_proxy), &destination.host, destination.port);
}

static void proxies_and_their_exceptions_are_read(UNUSED void **state)
{
	struct proxy proxy;
	const char *problem;
	assert_int_equal(proxy_parse(bytes_of_string("http://u%3a:p@w%@[::1]:3128/"), &proxy, &problem), 0);
	assert_string_equal(authority_format(&proxy.host, proxy.port).text, "[::1]:3128");
	assert_int_equal(proxy.credentials_length, strlen("u::p@w%"));
	assert_memory_equal(proxy.credentials, "u::p@w%", proxy.credentials_length);
	for (const char *const *text = LIST("", "http://", "https://a.test", "a.test/x", "u@"); *text; text++)
		assert_int_equal(proxy_parse(bytes_of_string(*text), &proxy, &problem), -EINVAL);

	for (const char *const *list = LIST("*", "a.test", ".A.test", "*.a.test", "x, b.a.test:443 ,,y");
	     *list; list++)
		assert_true(is_bypassed(*list, "b.a.test:443"));
	for (const char *const *list = LIST("", ",", ".", "ba.test", "a.test:80", "c.b.a.test"); *list;
	     list++)
		assert_false(is_bypassed(*list, "b.a.test:443"));
	assert_true(is_bypassed("10.0.0.1/8", "10.9.9.9:1") && is_bypassed("::1,fd00::/8", "[fd00::1]:1"));
	assert_false(is_bypassed("0.1,10.0.0.0/24", "10.9.0.1:1"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(names_have_one_form),
	        cmocka_unit_test(names_have_limits),
	        cmocka_unit_test(malformed_rules_are_refused),
	        cmocka_unit_test(addresses_are_classified_in_every_form),
	        cmocka_unit_test(a_list_allows_what_it_names),
	        cmocka_unit_test(a_wide_range_leaves_out_the_host),
	        cmocka_unit_test(open_leaves_out_the_host_unless_a_rule_names_it),
	        cmocka_unit_test(a_second_list_can_only_narrow),
	        cmocka_unit_test(a_name_leads_inward_only_if_both_lists_agree),
	        cmocka_unit_test(a_container_has_its_namespace),
	        cmocka_unit_test(the_last_pin_holds),
	        cmocka_unit_test(publications_default_to_loopback),
	        cmocka_unit_test(proxies_and_their_exceptions_are_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
