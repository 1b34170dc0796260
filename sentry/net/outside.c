#include "sentry/net/outside.h"

#include "sentry/kernel/kernel.h"

void outside_init(const struct network_settings *settings, int socket)
{
	kernel.net.settings = settings;
	kernel.net.gofer_socket = socket;
}
