/* Making, naming, connecting and configuring sockets. */
#include "base/math.h"
#include "sentry/mm/copy.h"
#include "sentry/net/address.h"
#include "sentry/net/options.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

#define SOCKET_FLAGS (LX_O_CLOEXEC | LX_O_NONBLOCK)

long sys_socket(struct task *task, int32_t family, uint32_t type, int32_t protocol)
{
	if (type & ~(LX_SOCK_TYPE_MASK | SOCKET_FLAGS))
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(socket_open(task, family, type & LX_SOCK_TYPE_MASK, protocol, type, &file));
	return fd_add(task, file, type & LX_O_CLOEXEC);
}

long sys_socketpair(struct task *task, int32_t family, uint32_t type, int32_t protocol, guest_addr fds_addr)
{
	if (type & ~(LX_SOCK_TYPE_MASK | SOCKET_FLAGS))
		return -EINVAL;
	OWNED(fd_slot) first_slot = {0};
	OWNED(fd_slot) second_slot = {0};
	TRY(fd_reserve(task, &first_slot));
	TRY(fd_reserve(task, &second_slot));
	const int32_t fds[2] = {first_slot.fd, second_slot.fd};
	TRY(copy_out(task, fds_addr, fds, sizeof fds));

	OWNED(file) *first = NULL;
	OWNED(file) *second = NULL;
	TRY(socket_open(task, family, type & LX_SOCK_TYPE_MASK, protocol, type, &first));
	TRY(socket_open(task, family, type & LX_SOCK_TYPE_MASK, protocol, type, &second));
	struct socket *socket = socket_of_file(first);
	if (!socket->operations->pair)
		return -EOPNOTSUPP;
	socket->operations->pair(task, socket, socket_of_file(second));

	fd_install(&first_slot, TAKE(first), type & LX_O_CLOEXEC);
	fd_install(&second_slot, TAKE(second), type & LX_O_CLOEXEC);
	return 0;
}

long sys_bind(struct task *task, int32_t fd, guest_addr address_addr, int32_t length)
{
	OWNED(file) *file = NULL;
	struct socket_address address;
	TRY(socket_file_get(task, fd, &file));
	TRY(address_copy_in(task, address_addr, length, &address));
	struct socket *socket = socket_of_file(file);
	return socket->operations->bind(task, socket, &address);
}

long sys_connect(struct task *task, int32_t fd, guest_addr address_addr, int32_t length)
{
	OWNED(file) *file = NULL;
	struct socket_address address;
	TRY(fd_get(task, fd, &file));
	TRY(address_copy_in(task, address_addr, length, &address));
	struct socket *socket = socket_of_file(file);
	return socket ? socket->operations->connect(task, socket, &address) : -ENOTSOCK;
}

long sys_listen(struct task *task, int32_t fd, int32_t backlog)
{
	OWNED(file) *file = NULL;
	TRY(socket_file_get(task, fd, &file));
	return socket_listen(task, socket_of_file(file), backlog);
}

long sys_accept4(struct task *task, int32_t fd, guest_addr address_addr, guest_addr length_addr,
                 uint32_t flags)
{
	OWNED(file) *listener = NULL;
	TRY(socket_file_get(task, fd, &listener));
	if (flags & ~SOCKET_FLAGS)
		return -EINVAL;
	OWNED(fd_slot) slot = {0};
	OWNED(file) *file = NULL;
	TRY(fd_reserve(task, &slot));
	TRY(socket_accept(task, socket_of_file(listener), flags, &file));
	if (address_addr.value) {
		const struct socket *socket = socket_of_file(file);
		struct socket_address address;
		TRY(socket->operations->name(socket, NAME_OF_CALLER, &address));
		TRY(address_copy_out(task, address_addr, length_addr, &address));
	}
	return fd_install(&slot, TAKE(file), flags & LX_O_CLOEXEC);
}

long sys_accept(struct task *task, int32_t fd, guest_addr address_addr, guest_addr length_addr)
{
	return sys_accept4(task, fd, address_addr, length_addr, 0);
}

static long get_name(struct task *task, int32_t fd, enum socket_name which, guest_addr address_addr,
                     guest_addr length_addr)
{
	OWNED(file) *file = NULL;
	TRY(socket_file_get(task, fd, &file));
	const struct socket *socket = socket_of_file(file);
	struct socket_address address;
	TRY(socket->operations->name(socket, which, &address));
	return address_copy_out(task, address_addr, length_addr, &address);
}

long sys_getsockname(struct task *task, int32_t fd, guest_addr address_addr, guest_addr length_addr)
{
	return get_name(task, fd, NAME_OF_SELF, address_addr, length_addr);
}

long sys_getpeername(struct task *task, int32_t fd, guest_addr address_addr, guest_addr length_addr)
{
	return get_name(task, fd, NAME_OF_PEER, address_addr, length_addr);
}

long sys_shutdown(struct task *task, int32_t fd, int32_t how)
{
	OWNED(file) *file = NULL;
	TRY(socket_file_get(task, fd, &file));
	struct socket *socket = socket_of_file(file);
	if (!socket->operations->shutdown)
		return -EOPNOTSUPP;
	if (how < LX_SHUT_RD || how > LX_SHUT_RDWR)
		return -EINVAL;
	return socket->operations->shutdown(socket, how != LX_SHUT_WR, how != LX_SHUT_RD);
}

long sys_setsockopt(struct task *task, int32_t fd, int32_t level, int32_t name, guest_addr value_addr,
                    int32_t length)
{
	OWNED(file) *file = NULL;
	TRY(socket_file_get(task, fd, &file));
	if (length < 0)
		return -EINVAL;
	uint8_t value[OPTION_MAX_BYTES];
	struct option option = {
	        .task = task, .level = level, .name = name, .value = {value, MIN(length, OPTION_MAX_BYTES)}};
	TRY(copy_in(task, value, value_addr, option.value.length));
	return socket_set_option(socket_of_file(file), &option);
}

long sys_getsockopt(struct task *task, int32_t fd, int32_t level, int32_t name, guest_addr value_addr,
                    guest_addr length_addr)
{
	OWNED(file) *file = NULL;
	TRY(socket_file_get(task, fd, &file));
	int32_t capacity;
	TRY(copy_in(task, &capacity, length_addr, sizeof capacity));
	if (capacity < 0)
		return -EINVAL;
	OWNED(option) option = {.task = task, .level = level, .name = name, .capacity = capacity};
	const int result = socket_get_option(socket_of_file(file), &option);
	if (result < 0 && result != -ERANGE)
		return result;
	const uint32_t length = result < 0 ? option.reply.length : MIN(option.reply.length, option.capacity);
	if (result == 0)
		TRY(copy_out(task, value_addr, option.reply.data, length));
	TRY(copy_out(task, length_addr, &length, sizeof length));
	return result;
}
