/* Telling the user and the audit log what the workload did, or was kept from. Its names are distrusted. */
#pragma once

#include "base/audit.h"
#include "gofer/net/rules/access.h"

struct audit_log *network_audit_log(void);

/* Records a connection that is about to be made. `address` is NULL if a proxy resolves the name. */
MUST_CHECK int report_connect(const struct destination *destination, const struct ip_address *address);

/* Each of the rest prints one line for a destination, however often it is called. */

/* Only a query for an address gets a line: programs ask for other records on their own, and do without. */
void report_lookup_denied(const char *name, bool asks_for_address);
void report_denied(const struct destination *destination);
void report_resolved_denied(const struct destination *destination, const struct ip_address *address);
/* A connection that was ended for what it carried. */
void report_refused(const struct destination *destination, const char *reason);
/* One that was allowed, but failed in a way that an errno cannot tell. */
void report_failure(const struct destination *destination, const char *reason);
