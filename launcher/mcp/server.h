/* The Model Context Protocol on stdin and stdout, for one named sandbox. The client is distrusted. */
#pragma once

#include "launcher/named/registry.h"

/*
 * Returns once stdin has ended and every call is answered, or the client has gone. Explains a failure on
 * stderr.
 */
MUST_CHECK int mcp_serve(const struct entry *entry);
