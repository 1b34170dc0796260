/* Sockets: families, addresses, messages and options. Ports and IP addresses are big-endian. */
#pragma once

#include <stdint.h>

#include "abi/types.h"

#define LX_AF_UNSPEC 0
#define LX_AF_UNIX 1
#define LX_AF_INET 2
#define LX_AF_INET6 10
#define LX_AF_NETLINK 16
#define LX_AF_PACKET 17
#define LX_AF_MAX 46

#define LX_SOCK_STREAM 1
#define LX_SOCK_DGRAM 2
#define LX_SOCK_RAW 3
#define LX_SOCK_SEQPACKET 5
#define LX_SOCK_MAX 11
#define LX_SOCK_TYPE_MASK 0xf

#define LX_IPPROTO_IP 0
#define LX_IPPROTO_ICMP 1
#define LX_IPPROTO_TCP 6
#define LX_IPPROTO_UDP 17
#define LX_IPPROTO_IPV6 41
#define LX_IPPROTO_ICMPV6 58
#define LX_IPPROTO_UDPLITE 136
#define LX_IPPROTO_MAX 263

enum {
	LX_SHUT_RD,
	LX_SHUT_WR,
	LX_SHUT_RDWR
};

#define LX_SOCKADDR_MAX_BYTES 128
#define LX_UNIX_PATH_MAX 108

struct lx_sockaddr_un {
	uint16_t family;
	char path[LX_UNIX_PATH_MAX];
};

struct lx_sockaddr_in {
	uint16_t family;
	uint16_t port;
	uint32_t address;
	uint8_t zeros[8];
};

struct lx_sockaddr_in6 {
	uint16_t family;
	uint16_t port;
	uint32_t flow;
	uint8_t address[16];
	uint32_t scope;
};

/* Without `scope`, as RFC 2133 had it. */
#define LX_SOCKADDR_IN6_MIN_BYTES 24

struct lx_sockaddr_nl {
	uint16_t family;
	uint16_t padding;
	uint32_t port;
	uint32_t groups;
};

struct lx_msghdr {
	guest_addr name;
	int32_t name_length;
	uint32_t padding_after_name;
	guest_addr vectors;
	uint64_t vector_count;
	guest_addr control;
	uint64_t control_length;
	uint32_t flags;
	uint32_t padding;
};

struct lx_mmsghdr {
	struct lx_msghdr header;
	uint32_t length;
	uint32_t padding;
};

struct lx_cmsghdr {
	uint64_t length;
	int32_t level;
	int32_t type;
};

#define LX_CMSG_ALIGNMENT 8

struct lx_ucred {
	int32_t pid;
	uint32_t user;
	uint32_t group;
};

struct lx_linger {
	int32_t enabled;
	int32_t seconds;
};

struct lx_in_pktinfo {
	int32_t interface;
	uint32_t local_address;
	uint32_t destination;
};

struct lx_in6_pktinfo {
	uint8_t address[16];
	int32_t interface;
};

#define LX_MSG_OOB 0x1U
#define LX_MSG_PEEK 0x2U
#define LX_MSG_CTRUNC 0x8U
#define LX_MSG_TRUNC 0x20U
#define LX_MSG_DONTWAIT 0x40U
#define LX_MSG_EOR 0x80U
#define LX_MSG_WAITALL 0x100U
#define LX_MSG_ERRQUEUE 0x2000U
#define LX_MSG_NOSIGNAL 0x4000U
#define LX_MSG_MORE 0x8000U
#define LX_MSG_WAITFORONE 0x10000U
#define LX_MSG_FASTOPEN 0x20000000U
#define LX_MSG_CMSG_CLOEXEC 0x40000000U
#define LX_MSG_CMSG_COMPAT 0x80000000U

#define LX_SOL_SOCKET 1
#define LX_SOL_NETLINK 270

#define LX_SCM_RIGHTS 1
#define LX_SCM_CREDENTIALS 2
#define LX_SCM_PIDFD 4
#define LX_SCM_MAX_FD 253

enum {
	LX_SO_DEBUG = 1,
	LX_SO_REUSEADDR = 2,
	LX_SO_TYPE = 3,
	LX_SO_ERROR = 4,
	LX_SO_DONTROUTE = 5,
	LX_SO_BROADCAST = 6,
	LX_SO_SNDBUF = 7,
	LX_SO_RCVBUF = 8,
	LX_SO_KEEPALIVE = 9,
	LX_SO_OOBINLINE = 10,
	LX_SO_NO_CHECK = 11,
	LX_SO_PRIORITY = 12,
	LX_SO_LINGER = 13,
	LX_SO_BSDCOMPAT = 14,
	LX_SO_REUSEPORT = 15,
	LX_SO_PASSCRED = 16,
	LX_SO_PEERCRED = 17,
	LX_SO_RCVLOWAT = 18,
	LX_SO_SNDLOWAT = 19,
	LX_SO_RCVTIMEO = 20,
	LX_SO_SNDTIMEO = 21,
	LX_SO_BINDTODEVICE = 25,
	LX_SO_TIMESTAMP = 29,
	LX_SO_ACCEPTCONN = 30,
	LX_SO_SNDBUFFORCE = 32,
	LX_SO_RCVBUFFORCE = 33,
	LX_SO_PASSSEC = 34,
	LX_SO_TIMESTAMPNS = 35,
	LX_SO_MARK = 36,
	LX_SO_PROTOCOL = 38,
	LX_SO_DOMAIN = 39,
	LX_SO_PEEK_OFF = 42,
	LX_SO_COOKIE = 57,
	LX_SO_PEERGROUPS = 59,
	LX_SO_RCVTIMEO_NEW = 66,
	LX_SO_SNDTIMEO_NEW = 67,
	LX_SO_NETNS_COOKIE = 71,
	LX_SO_PASSPIDFD = 76,
	LX_SO_PEERPIDFD = 77,
};

enum {
	LX_IP_TOS = 1,
	LX_IP_TTL = 2,
	LX_IP_OPTIONS = 4,
	LX_IP_PKTINFO = 8,
	LX_IP_MTU_DISCOVER = 10,
	LX_IP_RECVERR = 11,
	LX_IP_RECVTTL = 12,
	LX_IP_RECVTOS = 13,
	LX_IP_MTU = 14,
	LX_IP_FREEBIND = 15,
	LX_IP_RECVORIGDSTADDR = 20,
	LX_IP_BIND_ADDRESS_NO_PORT = 24,
	LX_IP_MULTICAST_TTL = 33,
	LX_IP_MULTICAST_LOOP = 34,
	LX_IP_ADD_MEMBERSHIP = 35,
	LX_IP_DROP_MEMBERSHIP = 36,
	LX_MCAST_JOIN_GROUP = 42,
	LX_MCAST_LEAVE_GROUP = 45,
};

enum {
	LX_IPV6_MULTICAST_HOPS = 18,
	LX_IPV6_MULTICAST_LOOP = 19,
	LX_IPV6_UNICAST_HOPS = 16,
	LX_IPV6_ADD_MEMBERSHIP = 20,
	LX_IPV6_DROP_MEMBERSHIP = 21,
	LX_IPV6_MTU_DISCOVER = 23,
	LX_IPV6_MTU = 24,
	LX_IPV6_RECVERR = 25,
	LX_IPV6_V6ONLY = 26,
	LX_IPV6_RECVPKTINFO = 49,
	LX_IPV6_PKTINFO = 50,
	LX_IPV6_RECVHOPLIMIT = 51,
	LX_IPV6_HOPLIMIT = 52,
	LX_IPV6_DONTFRAG = 62,
	LX_IPV6_RECVTCLASS = 66,
	LX_IPV6_TCLASS = 67,
};

enum {
	LX_TCP_NODELAY = 1,
	LX_TCP_MAXSEG = 2,
	LX_TCP_CORK = 3,
	LX_TCP_KEEPIDLE = 4,
	LX_TCP_KEEPINTVL = 5,
	LX_TCP_KEEPCNT = 6,
	LX_TCP_SYNCNT = 7,
	LX_TCP_LINGER2 = 8,
	LX_TCP_DEFER_ACCEPT = 9,
	LX_TCP_WINDOW_CLAMP = 10,
	LX_TCP_INFO = 11,
	LX_TCP_QUICKACK = 12,
	LX_TCP_CONGESTION = 13,
	LX_TCP_USER_TIMEOUT = 18,
	LX_TCP_FASTOPEN = 23,
	LX_TCP_NOTSENT_LOWAT = 25,
};

enum lx_tcp_state {
	LX_TCP_ESTABLISHED = 1,
	LX_TCP_SYN_SENT = 2,
	LX_TCP_FIN_WAIT2 = 5,
	LX_TCP_CLOSE = 7,
	LX_TCP_CLOSE_WAIT = 8,
	LX_TCP_LISTEN = 10,
};

/* The oldest form of struct tcp_info. */
struct lx_tcp_info {
	uint8_t state;
	uint8_t congestion_and_options[7];
	uint32_t timeouts_us[2];
	uint32_t send_segment_bytes;
	uint32_t receive_segment_bytes;
	uint32_t unacknowledged;           /* a listener's queued connections */
	uint32_t selectively_acknowledged; /* a listener's backlog */
	uint32_t losses_and_times[7];
	uint32_t path_mtu;
	uint32_t estimates[10];
};

struct lx_sock_extended_err {
	uint32_t error;
	uint8_t origin;
	uint8_t type;
	uint8_t code;
	uint8_t padding;
	uint32_t info;
	uint32_t data;
};

#define LX_SO_EE_ORIGIN_ICMP 2
#define LX_SO_EE_ORIGIN_ICMP6 3
#define LX_ICMP_DEST_UNREACH 3
#define LX_ICMP_PORT_UNREACH 3
#define LX_ICMPV6_DEST_UNREACH 1
#define LX_ICMPV6_PORT_UNREACH 4

#define LX_SIOCINQ 0x541bU
#define LX_SIOCOUTQ 0x5411U
#define LX_FIOSETOWN 0x8901U
#define LX_SIOCSPGRP 0x8902U
#define LX_FIOGETOWN 0x8903U
#define LX_SIOCGPGRP 0x8904U
#define LX_SIOCATMARK 0x8905U
#define LX_SIOCOUTQNSD 0x894bU
