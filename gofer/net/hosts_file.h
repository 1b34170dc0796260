/* The format of /etc/hosts. A pure function over text that may be malformed. */
#pragma once

#include "gofer/rpc/ip_address.h"

/* Stores the first `capacity` addresses that the file gives the canonical name, and returns how many. */
size_t hosts_file_find(struct bytes file, const char *name, struct ip_address *out, size_t capacity);
