/* Which requests and fields a secret's rule covers. Pure functions; the request is the workload's. */
#pragma once

#include "gofer/net/http/head.h"
#include "gofer/rpc/secrets.h"

/* A host as rules name it, and a port. */
struct secret_site {
	const char *host;
	uint16_t port;
};

/* Whether a name in a TLS hello is the site's, but for case and a trailing dot. */
bool site_has_name(struct secret_site site, struct bytes name);
/* The same for the HOST[:PORT] of a Host field. */
bool site_has_authority(struct secret_site site, struct bytes authority);

bool scope_has_site(const struct secret_rule *rule, struct secret_site site);
bool scope_has_field(const struct secret_rule *rule, struct bytes name);
/* Whether there is a field that many servers believe over the request's method or path. */
bool scope_fields_override(const struct http_head *fields);
/* Whether the method and the path are within the rule's, however the server may read them. */
bool scope_has_request(const struct secret_rule *rule, const struct http_head *request);
