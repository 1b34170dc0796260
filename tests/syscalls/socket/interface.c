/* The loopback interface, through netlink and ioctls. */
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>

#include "tests/syscalls/socket/sockets.h"

struct request {
	struct nlmsghdr header;
	union {
		struct ifinfomsg link;
		struct {
			struct ifaddrmsg fixed;
			struct rtattr attribute;
			uint32_t value;
		} address;
	};
};

/* Returns the errno that the kernel acknowledges the request with. */
static int ask(int netlink, uint16_t type, struct request request)
{
	request.header = (struct nlmsghdr){
	        sizeof request, type, NLM_F_REQUEST | NLM_F_ACK | NLM_F_EXCL * (type == RTM_NEWADDR), 7, 0};
	assert_int_equal(write(netlink, &request, sizeof request), sizeof request);
	struct {
		struct nlmsghdr header;
		struct nlmsgerr error;
	} reply;
	assert_int_equal(read(netlink, &reply, sizeof reply), sizeof reply);
	assert_true(reply.header.nlmsg_type == NLMSG_ERROR && reply.header.nlmsg_seq == 7);
	return -reply.error.error;
}

static int route_socket(uint32_t groups)
{
	const int fd = OK(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
	const struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = groups};
	OK(bind(fd, (const struct sockaddr *)&address, sizeof address));
	return fd;
}

TEST(netlink_binds_to_groups_and_distinct_ports)
{
	const struct address first =
	        name_of(route_socket(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR));
	const struct address second =
	        name_of(route_socket(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR));
	assert_memory_not_equal(&first.any, &second.any, sizeof(struct sockaddr_nl));
	FAILS(bind_to(OK(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)), first), EADDRINUSE);
}

TEST(netlink_answers_each_request_of_a_datagram_in_order)
{
	struct request requests[3];
	for (uint32_t i = 0; i < 3; i++)
		requests[i] = (struct request){
		        {sizeof requests[i], NLMSG_NOOP, NLM_F_REQUEST | NLM_F_ACK, i, 0}, .link = {0}};
	const int netlink = route_socket(0);
	assert_int_equal(write(netlink, requests, sizeof requests), sizeof requests);
	for (uint32_t i = 0; i < 3; i++) {
		struct nlmsghdr reply;
		assert_int_equal(read(netlink, &reply, sizeof reply), sizeof reply);
		assert_true(reply.nlmsg_type == NLMSG_ERROR && reply.nlmsg_seq == i);
	}
}

TEST(loopback_is_listed)
{
	struct ifaddrs *list;
	OK(getifaddrs(&list));
	int found = 0;
	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
		if (entry->ifa_addr && entry->ifa_addr->sa_family == AF_INET &&
		    (entry->ifa_flags & IFF_LOOPBACK))
			found += ((struct sockaddr_in *)entry->ifa_addr)->sin_addr.s_addr ==
			         htonl(INADDR_LOOPBACK);
	freeifaddrs(list);
	assert_int_equal(found, 1);
	assert_int_equal(if_nametoindex("lo"), 1);
	assert_int_equal(if_nametoindex("absent"), 0);
	assert_string_equal(if_indextoname(1, (char[IF_NAMESIZE]){0}), "lo");
}

TEST(a_new_namespace_starts_down_and_apart)
{
	const int outside = bound_socket(AF_INET, SOCK_STREAM);
	OK(listen(outside, 1));
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
		test_skip("user namespaces are refused");
	FAILS(connect_to(OK(socket(AF_INET, SOCK_STREAM, 0)), name_of(outside)), ENETUNREACH);

	const int news = route_socket(RTMGRP_LINK);
	const int netlink = route_socket(0);
	struct request add = {.address = {{AF_INET, 8, 0, RT_SCOPE_HOST, 1},
	                                  {RTA_LENGTH(4), IFA_LOCAL},
	                                  htonl(INADDR_LOOPBACK)}};
	assert_int_equal(ask(netlink, RTM_NEWADDR, add), 0);
	assert_int_equal(ask(netlink, RTM_NEWADDR, add), EEXIST);
	add.address.attribute.rta_len = 200;
	assert_int_equal(ask(netlink, RTM_NEWADDR, add), EINVAL);
	assert_int_equal(ask(netlink, RTM_SETLINK, (struct request){.link = {.ifi_index = 999}}), ENODEV);
	assert_int_equal(
	        ask(netlink, RTM_NEWLINK,
	            (struct request){.link = {.ifi_index = 1, .ifi_flags = IFF_UP, .ifi_change = IFF_UP}}),
	        0);

	struct request event;
	OK(read(news, &event, sizeof event));
	assert_true(event.header.nlmsg_type == RTM_NEWLINK && (event.link.ifi_flags & IFF_UP));
	FAILS(connect_to(OK(socket(AF_INET, SOCK_STREAM, 0)), name_of(outside)), ECONNREFUSED);
}
