#include "sentry/net/sys_files.h"

#include <inttypes.h>

#include "abi/netlink.h"
#include "sentry/kernel/task.h"
#include "sentry/net/view.h"

enum field {
	FIELD_NAME_LINK,
	FIELD_ADDRESS,
	FIELD_BROADCAST,
	FIELD_INDEX,
	FIELD_MTU,
	FIELD_STATE,
	FIELD_TYPE,
	FIELD_RECEIVED_BYTES,
	FIELD_RECEIVED_PACKETS,
	FIELD_SENT_BYTES,
	FIELD_SENT_PACKETS,
};

static const struct interfaces *view_of(const struct synthetic_access *access)
{
	return net_view(access->caller->namespaces->net);
}

static int64_t link_next(const struct synthetic_access *directory, uint32_t index)
{
	const struct interfaces *view = view_of(directory);
	int64_t lowest = -1;
	for (const struct link *link = view->links; link < view->links + view->link_count; link++)
		if (link->index >= index && (lowest < 0 || link->index < lowest))
			lowest = link->index;
	return lowest;
}

static const char *link_name(const struct synthetic_access *directory, uint32_t index)
{
	const struct link *link = interfaces_find_link(view_of(directory), index);
	return link ? link->name : NULL;
}

static uint64_t number_of(const struct link *link, enum field field)
{
	const uint64_t numbers[] = {
	        [FIELD_INDEX] = link->index,
	        [FIELD_MTU] = link->mtu,
	        [FIELD_TYPE] = link->type,
	        [FIELD_RECEIVED_BYTES] = link->received.bytes,
	        [FIELD_RECEIVED_PACKETS] = link->received.packets,
	        [FIELD_SENT_BYTES] = link->sent.bytes,
	        [FIELD_SENT_PACKETS] = link->sent.packets,
	};
	return numbers[field];
}

static const char *state_name(const struct link *link)
{
	const uint8_t state = link_state(link);
	if (state == LX_IF_OPER_UNKNOWN)
		return "unknown";
	return state == LX_IF_OPER_UP ? "up" : "down";
}

static int show_field(const struct synthetic_access *access, struct text *out)
{
	const struct link *link = interfaces_find_link(view_of(access), access->node->index);
	if (!link)
		return -ENODEV;
	switch (access->argument) {
	case FIELD_NAME_LINK:
		text_printf(out, "../../devices/virtual/net/%s", link->name);
		break;
	case FIELD_ADDRESS:
		for (size_t i = 0; i < HARDWARE_ADDRESS_BYTES; i++)
			text_printf(out, "%02x%c", link->hardware_address[i],
			            i + 1 < HARDWARE_ADDRESS_BYTES ? ':' : '\n');
		break;
	case FIELD_BROADCAST:
		text_printf(out, "%s\n",
		            link->flags & LX_IFF_BROADCAST ? "ff:ff:ff:ff:ff:ff" : "00:00:00:00:00:00");
		break;
	case FIELD_STATE:
		text_printf(out, "%s\n", state_name(link));
		break;
	default:
		text_printf(out, "%" PRIu64 "\n", number_of(link, access->argument));
	}
	return 0;
}

// clang-format off
#define FIELD_FILE(name, field) {name, S_IFREG | 0444, .argument = (field), .show = show_field}
// clang-format on

static const struct synthetic_entry statistics_entries[] = {
        FIELD_FILE("rx_bytes", FIELD_RECEIVED_BYTES),
        FIELD_FILE("rx_packets", FIELD_RECEIVED_PACKETS),
        FIELD_FILE("tx_bytes", FIELD_SENT_BYTES),
        FIELD_FILE("tx_packets", FIELD_SENT_PACKETS),
        {0},
};

static const struct synthetic_entry link_entries[] = {
        SYNTHETIC_NUMBER("addr_len", HARDWARE_ADDRESS_BYTES),
        FIELD_FILE("address", FIELD_ADDRESS),
        FIELD_FILE("broadcast", FIELD_BROADCAST),
        FIELD_FILE("ifindex", FIELD_INDEX),
        FIELD_FILE("iflink", FIELD_INDEX),
        FIELD_FILE("mtu", FIELD_MTU),
        FIELD_FILE("operstate", FIELD_STATE),
        SYNTHETIC_DIRECTORY("statistics", statistics_entries),
        FIELD_FILE("type", FIELD_TYPE),
        {0},
};

const struct synthetic_family net_class_links = {
        .member = &(const struct synthetic_entry){"", SYNTHETIC_LINK_MODE, .argument = FIELD_NAME_LINK,
                                                  .show = show_field},
        .next = link_next,
        .name = link_name,
};

const struct synthetic_family net_devices = {
        .member = &(const struct synthetic_entry)SYNTHETIC_DIRECTORY("", link_entries),
        .next = link_next,
        .name = link_name,
};
