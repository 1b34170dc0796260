/* Network interfaces, as ioctls and netlink's route protocol describe them. */
#pragma once

#include <stdint.h>

#include "abi/socket.h"

#define LX_IFNAMSIZ 16
#define LX_IFF_UP 0x1U
#define LX_IFF_BROADCAST 0x2U
#define LX_IFF_LOOPBACK 0x8U
#define LX_IFF_RUNNING 0x40U
#define LX_IFF_LOWER_UP 0x10000U
#define LX_ARPHRD_LOOPBACK 772

struct lx_ifreq {
	char name[LX_IFNAMSIZ];
	union {
		uint8_t bytes[24];
		struct lx_sockaddr_in address;
		uint16_t flags;
		int32_t number;
	};
};

struct lx_ifconf {
	int32_t length;
	uint32_t padding;
	guest_addr buffer;
};

#define LX_SIOCGIFNAME 0x8910U
#define LX_SIOCGIFCONF 0x8912U
#define LX_SIOCGIFFLAGS 0x8913U
#define LX_SIOCSIFFLAGS 0x8914U
#define LX_SIOCGIFADDR 0x8915U
#define LX_SIOCSIFADDR 0x8916U
#define LX_SIOCGIFDSTADDR 0x8917U
#define LX_SIOCGIFBRDADDR 0x8919U
#define LX_SIOCGIFNETMASK 0x891bU
#define LX_SIOCSIFNETMASK 0x891cU
#define LX_SIOCGIFMETRIC 0x891dU
#define LX_SIOCGIFMTU 0x8921U
#define LX_SIOCSIFMTU 0x8922U
#define LX_SIOCGIFHWADDR 0x8927U
#define LX_SIOCGIFINDEX 0x8933U
#define LX_SIOCGIFTXQLEN 0x8942U
#define LX_SIOCGIFMAP 0x8970U

#define LX_NETLINK_ROUTE 0
#define LX_NETLINK_ALIGNMENT 4

enum {
	LX_NETLINK_ADD_MEMBERSHIP = 1,
	LX_NETLINK_DROP_MEMBERSHIP = 2,
	LX_NETLINK_PKTINFO = 3,
	LX_NETLINK_NO_ENOBUFS = 5,
	LX_NETLINK_LIST_MEMBERSHIPS = 9,
	LX_NETLINK_CAP_ACK = 10,
	LX_NETLINK_EXT_ACK = 11,
};

struct lx_nlmsghdr {
	uint32_t length;
	uint16_t type;
	uint16_t flags;
	uint32_t sequence;
	uint32_t port;
};

#define LX_NLM_F_REQUEST 0x1U
#define LX_NLM_F_MULTI 0x2U
#define LX_NLM_F_ACK 0x4U
#define LX_NLM_F_DUMP 0x300U
#define LX_NLM_F_CREATE 0x400U
#define LX_NLM_F_CAPPED 0x100U

enum {
	LX_NLMSG_ERROR = 2,
	LX_NLMSG_DONE = 3,
	LX_NLMSG_MIN_TYPE = 16,
	LX_RTM_NEWLINK = 16,
	LX_RTM_GETLINK = 18,
	LX_RTM_SETLINK = 19,
	LX_RTM_NEWADDR = 20,
	LX_RTM_DELADDR = 21,
	LX_RTM_GETADDR = 22,
	LX_RTM_NEWROUTE = 24,
	LX_RTM_GETROUTE = 26,
	LX_RTM_GETNEIGH = 30,
};

/* The low two bits of a route message's type. */
#define LX_RTM_KIND_MASK 3
#define LX_RTM_KIND_GET 2

enum {
	LX_RTNLGRP_LINK = 1,
	LX_RTNLGRP_IPV4_IFADDR = 5,
	LX_RTNLGRP_IPV6_IFADDR = 9,
	LX_RTNLGRP_MAX = 39
};

struct lx_rtattr {
	uint16_t length;
	uint16_t type;
};

struct lx_ifinfomsg {
	uint8_t family;
	uint8_t padding;
	uint16_t type;
	int32_t index;
	uint32_t flags;
	uint32_t change;
};

enum {
	LX_IFLA_ADDRESS = 1,
	LX_IFLA_BROADCAST = 2,
	LX_IFLA_IFNAME = 3,
	LX_IFLA_MTU = 4,
	LX_IFLA_QDISC = 6,
	LX_IFLA_STATS = 7,
	LX_IFLA_TXQLEN = 13,
	LX_IFLA_OPERSTATE = 16,
	LX_IFLA_LINKMODE = 17,
	LX_IFLA_GROUP = 27,
};

enum {
	LX_IF_OPER_UNKNOWN = 0,
	LX_IF_OPER_DOWN = 2,
	LX_IF_OPER_UP = 6
};

struct lx_link_stats {
	uint32_t received_packets;
	uint32_t sent_packets;
	uint32_t received_bytes;
	uint32_t sent_bytes;
	uint32_t errors[20];
};

struct lx_ifaddrmsg {
	uint8_t family;
	uint8_t prefix_length;
	uint8_t flags;
	uint8_t scope;
	uint32_t index;
};

enum {
	LX_IFA_ADDRESS = 1,
	LX_IFA_LOCAL = 2,
	LX_IFA_LABEL = 3,
	LX_IFA_BROADCAST = 4,
	LX_IFA_CACHEINFO = 6
};
#define LX_IFA_F_PERMANENT 0x80U

struct lx_rtmsg {
	uint8_t family;
	uint8_t destination_length;
	uint8_t source_length;
	uint8_t tos;
	uint8_t table;
	uint8_t protocol;
	uint8_t scope;
	uint8_t type;
	uint32_t flags;
};

enum {
	LX_RTA_DST = 1,
	LX_RTA_OIF = 4,
	LX_RTA_GATEWAY = 5,
	LX_RTA_PRIORITY = 6,
	LX_RTA_PREFSRC = 7
};
#define LX_RT_TABLE_MAIN 254
#define LX_RT_TABLE_LOCAL 255
#define LX_RTPROT_KERNEL 2
#define LX_RTPROT_BOOT 3
#define LX_RT_SCOPE_UNIVERSE 0
#define LX_RT_SCOPE_LINK 253
#define LX_RT_SCOPE_HOST 254
#define LX_RTN_UNICAST 1
#define LX_RTN_LOCAL 2

/* As /proc/net/route shows them. */
#define LX_RTF_UP 0x1U
#define LX_RTF_GATEWAY 0x2U
