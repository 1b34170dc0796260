#include "sentry/net/address.h"

#include "base/math.h"
#include "sentry/mm/copy.h"

int address_copy_in(struct task *task, guest_addr address_addr, int32_t length, struct socket_address *out)
{
	if (length < 0 || length > LX_SOCKADDR_MAX_BYTES)
		return -EINVAL;
	*out = (struct socket_address){.length = length};
	return copy_in(task, out->bytes, address_addr, length);
}

int address_copy_out(struct task *task, guest_addr address_addr, guest_addr length_addr,
                     const struct socket_address *address)
{
	int32_t capacity;
	TRY(copy_in(task, &capacity, length_addr, sizeof capacity));
	if (capacity < 0)
		return -EINVAL;
	TRY(copy_out(task, address_addr, address->bytes, MIN((uint32_t)capacity, address->length)));
	return copy_out(task, length_addr, &address->length, sizeof address->length);
}
