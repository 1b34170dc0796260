#include "launcher/mcp/mcp.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/log.h"
#include "launcher/host_probe.h"
#include "launcher/mcp/server.h"
#include "launcher/named/stop.h"
#include "launcher/named/supervisor.h"
#include "launcher/usage.h"

/* Clients send SIGTERM soon after they have closed stdin. */
#define GRACE_NS (STOP_DEFAULT_GRACE_NS / 4)

static int sandbox_offer(const char *name)
{
	OWNED(entry) entry = ENTRY_EMPTY;
	TRY(entry_find(&entry, name));
	const char *stage = entry.record.stage;
	if (stage)
		log_line("serving the sandbox '%s'; its writes are staged, see 'sentry diff %s'", name,
		         stage);
	IGNORE(host_limits_raise());
	signal(SIGPIPE, SIG_IGN);
	const int error = mcp_serve(&entry);
	TRY(named_stop(&entry, GRACE_NS));
	return error;
}

int mcp_main(char **words)
{
	uint32_t serial;
	host_random(&serial, sizeof serial);
	char name[sizeof "mcp-ffffffff"];
	snprintf(name, sizeof name, "mcp-%08x", serial);

	const int supervisor = supervisor_start(name, FRONT_END_MCP, words);
	if (supervisor == 0)
		return usage_print();
	if (supervisor < 0 || sandbox_offer(name) < 0)
		return EXIT_OWN_FAILURE;
	waitpid(supervisor, NULL, 0);
	return 0;
}
