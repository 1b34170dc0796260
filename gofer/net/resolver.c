#include "gofer/net/resolver.h"

#include <ares.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"
#include "gofer/net/context.h"
#include "gofer/net/hosts_file.h"
#include "gofer/net/report.h"
#include "gofer/net/rules/socket_address.h"

#define QUERIES_MAX 8192
#define RESOLVER_MAX_SOCKETS 32
#define HOSTS_FILE_MAX_BYTES (16 * MIB)
/* For the library, which would open the hosts file at each lookup. */
#define DNS_ONLY "b"
#define MS_PER_SECOND 1000
#define US_PER_MS 1000

struct lookup {
	struct actor *actor; /* NULL once its owner has given it up */
	bool is_pending;
	bool needs_no_check; /* the user named this very address */
	struct addresses found;
};

static struct {
	ares_channel library;
	int hosts_fd; /* negative if there is no such file */
	size_t pending_count;
	struct actor actor;
	struct watch sockets[RESOLVER_MAX_SOCKETS];
} resolver;

static struct watch *socket_find(int fd)
{
	for (size_t i = 0; i < RESOLVER_MAX_SOCKETS; i++)
		if (resolver.sockets[i].fd == fd)
			return &resolver.sockets[i];
	return NULL;
}

/* A query on a socket that cannot be watched ends by its timeout. */
static void socket_changed(UNUSED void *argument, ares_socket_t fd, int reads, int writes)
{
	struct watch *watch = socket_find(fd);
	if (!watch)
		watch = socket_find(-1);
	if (watch)
		IGNORE(watch_borrow(watch, fd, (reads ? EPOLLIN : 0) | (writes ? EPOLLOUT : 0),
		                    &resolver.actor));
}

static void resolver_act(UNUSED struct actor *actor)
{
	for (struct watch *watch = resolver.sockets; watch < resolver.sockets + RESOLVER_MAX_SOCKETS;
	     watch++) {
		const struct watch news = *watch;
		watch->readable = watch->writable = false;
		if (news.readable || news.writable)
			ares_process_fd(resolver.library, news.readable ? news.fd : ARES_SOCKET_BAD,
			                news.writable ? news.fd : ARES_SOCKET_BAD);
	}
}

int resolver_init(void)
{
	const struct network_settings *settings = &context.settings;
	resolver.actor.act = resolver_act;
	for (size_t i = 0; i < RESOLVER_MAX_SOCKETS; i++)
		resolver.sockets[i].fd = -1;
	resolver.hosts_fd = host_call(SYS_openat, AT_FDCWD, "/etc/hosts", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (resolver.hosts_fd == -EMFILE || resolver.hosts_fd == -ENFILE || resolver.hosts_fd == -ENOMEM)
		return resolver.hosts_fd;

	struct ares_options options = {.lookups = (char *)DNS_ONLY,
	                               .sock_state_cb = socket_changed,
	                               .resolvconf_path = (char *)settings->resolver_file};
	const int given = ARES_OPT_LOOKUPS | ARES_OPT_SOCK_STATE_CB |
	                  (settings->resolver_file ? ARES_OPT_RESOLVCONF : 0);
	return ares_init_options(&resolver.library, &options, given) == ARES_SUCCESS ? 0 : -EIO;
}

int resolver_tick(void)
{
	struct timeval left;
	if (resolver.pending_count == 0)
		return -1;
	ares_process_fd(resolver.library, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
	if (!ares_timeout(resolver.library, NULL, &left))
		return -1;
	return (int)(left.tv_sec * MS_PER_SECOND + left.tv_usec / US_PER_MS + 1);
}

/* A name in the file must not go to DNS, which may answer otherwise, for want of memory. */
static int hosts_search(const char *name, struct addresses *out)
{
	struct stat status = {0};
	if (host_call(SYS_fstat, resolver.hosts_fd, &status) < 0)
		return 0;
	const size_t capacity = MIN((size_t)status.st_size, HOSTS_FILE_MAX_BYTES);
	SCOPED uint8_t *file = memory_alloc_uninitialised(capacity + 1);
	if (!file)
		return -ENOBUFS;
	const long length = host_call(SYS_pread64, resolver.hosts_fd, file, capacity, 0);
	if (length > 0)
		out->count =
		        hosts_file_find((struct bytes){file, length}, name, out->each, LOOKUP_MAX_ADDRESSES);
	return 0;
}

static void take_family(struct addresses *found, const struct ares_addrinfo *answer, int family, size_t most)
{
	for (const struct ares_addrinfo_node *node = answer->nodes; node && found->count < most;
	     node = node->ai_next)
		if (node->ai_family == family)
			found->each[found->count++] = endpoint_of(node->ai_addr).address;
}

static void query_answered(void *argument, UNUSED int status, UNUSED int timeouts,
                           struct ares_addrinfo *answer)
{
	struct lookup *lookup = argument;
	if (answer) {
		take_family(&lookup->found, answer, AF_INET, LOOKUP_MAX_ADDRESSES / 2);
		take_family(&lookup->found, answer, AF_INET6, LOOKUP_MAX_ADDRESSES);
		ares_freeaddrinfo(answer);
	}
	resolver.pending_count--;
	lookup->is_pending = false;
	if (lookup->actor)
		actor_queue(lookup->actor);
	else
		memory_free(lookup);
}

static int lookup_begin(const struct host *host, bool is_absolute, struct actor *actor, struct lookup **out)
{
	struct lookup *lookup = resolver.pending_count < QUERIES_MAX ? memory_new(struct lookup) : NULL;
	if (!lookup)
		return -ENOBUFS;
	lookup->actor = actor;
	*out = lookup;

	const struct ip_address *given =
	        host->is_address ? &host->address : access_find_pin(&context.access, host->name.text);
	if (given) {
		lookup->needs_no_check = true;
		lookup->found = (struct addresses){1, {*given}};
		return 0;
	}
	if (hosts_search(host->name.text, &lookup->found) < 0 || lookup->found.count > 0)
		return 0;

	lookup->is_pending = true;
	resolver.pending_count++;
	const struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC};
	char name[sizeof host->name.text + 1];
	snprintf(name, sizeof name, "%s%s", host->name.text, is_absolute ? "." : "");
	ares_getaddrinfo(resolver.library, name, NULL, &hints, query_answered, lookup);
	return 0;
}

int lookup_start_proxy(struct actor *actor, struct lookup **out)
{
	return lookup_begin(&context.proxy.host, false, actor, out);
}

/* With a search domain after it, a name that a rule allows would be someone else's. */
int lookup_start(const struct host *host, struct actor *actor, struct lookup **out)
{
	const bool is_absolute = access_limits_names(&context.access) && strchr(host->name.text, '.');
	return lookup_begin(host, is_absolute, actor, out);
}

void lookup_free(struct lookup *lookup)
{
	if (lookup && lookup->is_pending)
		lookup->actor = NULL;
	else
		memory_free(lookup);
}

int lookup_result(const struct lookup *lookup, struct addresses *out)
{
	if (lookup->is_pending)
		return -EAGAIN;
	if (lookup->found.count == 0)
		return -EHOSTUNREACH;
	*out = lookup->found;
	return 0;
}

int lookup_allowed_result(const struct lookup *lookup, const struct destination *destination,
                          struct addresses *out)
{
	struct addresses found;
	const int error = lookup_result(lookup, &found);
	if (error == -EHOSTUNREACH)
		report_failure(destination, "the host cannot resolve that name");
	TRY(error);

	out->count = 0;
	for (size_t i = 0; i < found.count; i++)
		if (lookup->needs_no_check ||
		    access_allows_resolved(&context.access, destination, &found.each[i]))
			out->each[out->count++] = found.each[i];
	if (out->count > 0)
		return 0;
	report_resolved_denied(destination, &found.each[0]);
	return -EACCES;
}
