#include "launcher/network/gofer.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
#include "base/memory.h"
#include "gofer/net/rules/rule.h"
#include "gofer/net/rules/socket_address.h"
#include "launcher/audit/run_log.h"
#include "launcher/host_file.h"
#include "launcher/refuse.h"
#include "launcher/secret/hand_over.h"
#include "launcher/spawn.h"

/* By the number that each has in the Gofer. */
struct descriptors {
	int each[NETWORK_FD_COUNT];
};

static void descriptors_cleanup(struct descriptors *descriptors)
{
	for (int i = 0; i < NETWORK_FD_COUNT; i++)
		host_close(descriptors->each[i]);
}

/* Returns a memfd. */
static int settings_store(const struct network_settings *settings)
{
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(NETWORK_SETTINGS_MAX_BYTES);
	if (!buffer)
		return -ENOMEM;
	struct writer writer = writer_over(buffer, NETWORK_SETTINGS_MAX_BYTES);
	struct bytes wire;
	writer_u64(&writer, run_log()->run);
	network_settings_encode(settings, &writer);
	TRY(writer_finish(&writer, &wire));

	OWNED(host_fd) file = {TRY(host_memfd_new("network", 0))};
	TRY(host_file_write(file.number, wire));
	return host_fd_take(&file);
}

/*
 * SO_REUSEADDR gets past an earlier run's TIME_WAIT. Once it is off again no one else can bind the port, if
 * the socket has listened: until then, Linux goes by a note that all who hold the port allow reuse.
 */
static int port_reserve(const struct endpoint *endpoint)
{
	const struct host_address address = host_address_of(family_of(&endpoint->address), endpoint);
	const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	OWNED(host_fd) socket = {TRY(host_call(SYS_socket, address.any.sa_family, type, 0))};
	if (address.any.sa_family == AF_INET6)
		TRY(host_option_set(socket.number, IPPROTO_IPV6, IPV6_V6ONLY, 1));
	TRY(host_option_set(socket.number, SOL_SOCKET, SO_REUSEADDR, 1));
	TRY(host_call(SYS_bind, socket.number, &address.any, address.length));
	TRY(host_call(SYS_listen, socket.number, 0));
	TRY(host_call(SYS_shutdown, socket.number, SHUT_RD));
	TRY(host_option_set(socket.number, SOL_SOCKET, SO_REUSEADDR, 0));
	return host_fd_take(&socket);
}

static int publication_open(const char *text)
{
	struct publication publication;
	const char *problem;
	if (publication_parse(bytes_of_string(text), &publication, &problem) < 0)
		return REFUSE("--publish %s: %s", text, problem);
	const int socket = port_reserve(&publication.outside);
	if (socket < 0)
		return REFUSE("--publish %s: cannot bind port %u of %s on the host: %s; choose another", text,
		              publication.outside.port, ip_format(&publication.outside.address).text,
		              error_text(socket));
	return socket;
}

static int socket_open(const struct network_socket *socket)
{
	const struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
	OWNED(host_fd) file = {host_call(SYS_openat2, AT_FDCWD, socket->host_path, &how, sizeof how)};
	struct stat status;
	if (file.number < 0 || fstat(file.number, &status) < 0 || !S_ISSOCK(status.st_mode))
		return REFUSE("--socket %s: the socket has gone; start its server again", socket->path);
	return host_fd_take(&file);
}

static int descriptors_open(const struct network_settings *settings, int *each)
{
	each[STDIN_FILENO] = host_call(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR | O_CLOEXEC);
	each[NETWORK_FD_SETTINGS] = each[STDIN_FILENO] < 0 ? each[STDIN_FILENO] : settings_store(settings);
	if (each[NETWORK_FD_SETTINGS] < 0)
		return REFUSE("cannot pass on the network's settings: %s",
		              error_text(each[NETWORK_FD_SETTINGS]));
	for (uint32_t i = 0; i < settings->socket_count; i++)
		each[NETWORK_FD_FIRST_SOCKET + i] = TRY(socket_open(&settings->sockets[i]));
	for (uint32_t i = 0; i < settings->publication_count; i++)
		each[NETWORK_FD_FIRST_PUBLICATION + i] = TRY(publication_open(settings->publications[i]));
	return 0;
}

static int gofer_spawn(struct descriptors given, int socket, int log, pid_t *gofer)
{
	given.each[STDOUT_FILENO] = given.each[STDIN_FILENO];
	given.each[STDERR_FILENO] = log;
	given.each[NETWORK_FD_SENTRY] = socket;
	given.each[NETWORK_FD_AUDIT] = audit_is_on(run_log()) ? run_log()->fd : -1;
	int count = NETWORK_FD_COUNT;
	while (given.each[count - 1] < 0)
		count--;
	const char *const arguments[] = {NETWORK_GOFER_PROGRAM, NULL};
	return helper_spawn(arguments, given.each, count, gofer);
}

int network_gofer_start(struct description *description, int socket, int log, pid_t *gofer)
{
	OWNED(descriptors) opened;
	for (int i = 0; i < NETWORK_FD_COUNT; i++)
		opened.each[i] = -1;
	TRY(descriptors_open(&description->network, opened.each));
	if (!description->secrets)
		return gofer_spawn(opened, socket, log, gofer);

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return REFUSE("cannot make a socket pair: %s", error_text(-errno));
	OWNED(host_fd) ours = {ends[0]};
	opened.each[NETWORK_FD_SECRETS] = ends[1];
	TRY(gofer_spawn(opened, socket, log, gofer));
	/* Or the hand-over would wait for ever for a Gofer that has failed. */
	host_close(ends[1]);
	opened.each[NETWORK_FD_SECRETS] = -1;
	return secrets_hand_over(description, ours.number);
}
