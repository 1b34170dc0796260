#include "gofer/rpc/network_interfaces.h"

const struct link *interfaces_find_link(const struct interfaces *interfaces, uint32_t index)
{
	for (uint32_t i = 0; i < interfaces->link_count; i++)
		if (interfaces->links[i].index == index)
			return &interfaces->links[i];
	return NULL;
}

static void write_link(struct writer *writer, const struct link *link)
{
	writer_u32(writer, link->index);
	writer_string(writer, link->name);
	writer_u32(writer, link->flags);
	writer_u16(writer, link->type);
	writer_u32(writer, link->mtu);
	writer_bytes(writer, (struct bytes){link->hardware_address, HARDWARE_ADDRESS_BYTES});
	writer_u64(writer, link->received.packets);
	writer_u64(writer, link->received.bytes);
	writer_u64(writer, link->sent.packets);
	writer_u64(writer, link->sent.bytes);
}

static int read_link(struct reader *reader, struct link *link)
{
	const char *name;
	struct bytes hardware_address;
	*link = (struct link){0};
	TRY(reader_u32(reader, &link->index));
	TRY(reader_string(reader, &name));
	if (strlen(name) >= sizeof link->name)
		return -EBADMSG;
	memcpy(link->name, name, strlen(name) + 1);
	TRY(reader_u32(reader, &link->flags));
	TRY(reader_u16(reader, &link->type));
	TRY(reader_u32(reader, &link->mtu));
	TRY(reader_bytes(reader, HARDWARE_ADDRESS_BYTES, &hardware_address));
	memcpy(link->hardware_address, hardware_address.data, HARDWARE_ADDRESS_BYTES);
	TRY(reader_u64(reader, &link->received.packets));
	TRY(reader_u64(reader, &link->received.bytes));
	TRY(reader_u64(reader, &link->sent.packets));
	return reader_u64(reader, &link->sent.bytes);
}

static void write_prefix(struct writer *writer, uint32_t link_index, const struct ip_prefix *prefix)
{
	writer_u32(writer, link_index);
	writer_ip(writer, &prefix->address);
	writer_u8(writer, prefix->length);
}

static int read_prefix(struct reader *reader, const struct interfaces *interfaces, uint32_t *link_index,
                       struct ip_prefix *prefix)
{
	TRY(reader_u32(reader, link_index));
	TRY(reader_ip(reader, &prefix->address));
	TRY(reader_u8(reader, &prefix->length));
	return interfaces_find_link(interfaces, *link_index) && prefix->length <= ip_bits(&prefix->address)
	               ? 0
	               : -EBADMSG;
}

void interfaces_encode(const struct interfaces *interfaces, struct writer *writer)
{
	writer_u32(writer, interfaces->link_count);
	writer_u32(writer, interfaces->address_count);
	writer_u32(writer, interfaces->route_count);
	for (uint32_t i = 0; i < interfaces->link_count; i++)
		write_link(writer, &interfaces->links[i]);
	for (uint32_t i = 0; i < interfaces->address_count; i++)
		write_prefix(writer, interfaces->addresses[i].link_index, &interfaces->addresses[i].prefix);
	for (uint32_t i = 0; i < interfaces->route_count; i++) {
		const struct link_route *route = &interfaces->routes[i];
		write_prefix(writer, route->link_index, &route->destination);
		writer_ip(writer, &route->gateway);
		writer_u32(writer, route->metric);
	}
}

static int read_all(struct reader *reader, struct interfaces *out)
{
	TRY(reader_u32(reader, &out->link_count));
	TRY(reader_u32(reader, &out->address_count));
	TRY(reader_u32(reader, &out->route_count));
	if (out->link_count > INTERFACES_MAX_LINKS || out->address_count > INTERFACES_MAX_ADDRESSES ||
	    out->route_count > INTERFACES_MAX_ROUTES)
		return -EBADMSG;
	for (uint32_t i = 0; i < out->link_count; i++)
		TRY(read_link(reader, &out->links[i]));
	for (uint32_t i = 0; i < out->address_count; i++)
		TRY(read_prefix(reader, out, &out->addresses[i].link_index, &out->addresses[i].prefix));
	for (uint32_t i = 0; i < out->route_count; i++) {
		struct link_route *route = &out->routes[i];
		TRY(read_prefix(reader, out, &route->link_index, &route->destination));
		TRY(reader_ip(reader, &route->gateway));
		TRY(reader_u32(reader, &route->metric));
	}
	return reader_expect_end(reader);
}

int interfaces_decode(struct bytes wire, struct interfaces *out)
{
	struct reader reader = reader_over(wire);
	const int error = read_all(&reader, out);
	if (error < 0)
		out->link_count = out->address_count = out->route_count = 0;
	return error;
}
