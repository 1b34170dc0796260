/*
 * sentry-net-gofer: the only process of a sandbox that has host sockets. network_settings.h lists its
 * descriptors.
 */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "gofer/net/channel.h"
#include "gofer/net/confine.h"
#include "gofer/net/context.h"
#include "gofer/net/listener.h"
#include "gofer/net/report.h"
#include "gofer/net/resolver.h"
#include "gofer/net/secret/interceptor.h"
#include "gofer/net/server.h"

/* Past it, the connection that asks for more is reset. */
#define HEAP_MAX_BYTES (512 * MIB)

static int require(int result, const char *step)
{
	if (result < 0)
		log_fatal("the network Gofer cannot %s: %s", step, error_text(result));
	return result;
}

static bool is_socket(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

int main(void)
{
	if (!is_socket(NETWORK_FD_SENTRY))
		log_fatal("%s is started by sentry, not by hand", NETWORK_GOFER_PROGRAM);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	memory_set_limit(HEAP_MAX_BYTES);
	require(context_load(NETWORK_FD_SETTINGS), "read its settings");
	close(NETWORK_FD_SETTINGS);
	if (is_socket(NETWORK_FD_SECRETS) && interceptor_setup(NETWORK_FD_SECRETS, network_audit_log()) < 0)
		return EXIT_OWN_FAILURE;

	require(channels_init(), "have enough open files");
	require(loop_init(), "wait for sockets");
	require(listeners_init(), "take the published ports");
	require(resolver_init(), "read the resolver's configuration");
	require(confine_gofer(), "confine itself");

	require(server_run(NETWORK_FD_SENTRY), "serve the kernel");
	_exit(0);
}
