/* A network namespace: one loopback interface, and the ports and abstract names that are bound in it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct namespace;
struct net_namespace;
struct text;
struct user_namespace;

/* As on Linux, its loopback interface starts down. */
MUST_CHECK int net_namespace_new(struct user_namespace *owner, struct net_namespace **out);
/* The embedded header, through which it is counted, and back. */
struct namespace *net_namespace_header(struct net_namespace *net);
struct net_namespace *net_namespace_of(struct namespace *header);

/* Bringing it up gives it 127.0.0.1/8 and ::1/128. */
void net_loopback_set_up(struct net_namespace *net, bool up);
