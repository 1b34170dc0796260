#include "gofer/net/report.h"

#include <stdio.h>

#include "gofer/net/context.h"
#include "gofer/net/rules/address_class.h"
#include "gofer/rpc/network_notice.h"

#define NOT_ALLOWED "not allowed"

static struct audit_log audit_log;
static struct notices notices;

struct rule_text {
	char text[sizeof(struct authority_text) + sizeof "/udp"];
};

struct audit_log *network_audit_log(void)
{
	return &audit_log;
}

static struct rule_text rule_format(const struct host *host, uint16_t port, enum transport transport)
{
	struct rule_text rule;
	snprintf(rule.text, sizeof rule.text, "%s%s", authority_format(host, port).text,
	         transport == TRANSPORT_UDP ? "/udp" : "");
	return rule;
}

static struct rule_text destination_format(const struct destination *destination)
{
	return rule_format(&destination->host, destination->port, destination->transport);
}

/* A container's rules come from its runtime's configuration, and not from our flags. */
static const char *how_to_allow(void)
{
	return context_is_container() ? "to allow it, the allowlist needs" : "to allow it, add --allow";
}

int report_connect(const struct destination *destination, const struct ip_address *address)
{
	const struct ip_text shown = address ? ip_format(address) : (struct ip_text){0};
	return audit_connect(&audit_log, destination->transport == TRANSPORT_UDP ? "udp" : "tcp",
	                     destination->host.is_address ? NULL : destination->host.name.text,
	                     address ? shown.text : NULL, destination->port);
}

void report_lookup_denied(const char *name, bool asks_for_address)
{
	audit_denial(&audit_log, "lookup", name, NOT_ALLOWED);
	if (asks_for_address)
		notice_once(&notices, "denied the name %s; %s %s", name, how_to_allow(), name);
}

void report_denied(const struct destination *destination)
{
	const struct rule_text shown = destination_format(destination);
	audit_denial(&audit_log, "connect", shown.text, NOT_ALLOWED);
	notice_once(&notices, "denied %s; %s %s", shown.text, how_to_allow(), shown.text);
}

void report_resolved_denied(const struct destination *destination, const struct ip_address *address)
{
	const struct rule_text shown = destination_format(destination);
	const struct host resolved = host_of_address(address);
	char reason[sizeof "it resolves to the link-local address " + sizeof(struct ip_text)];
	snprintf(reason, sizeof reason, "it resolves to the %s address %s",
	         address_class_name(address_classify(address)), ip_format(address).text);
	audit_denial(&audit_log, "connect", shown.text, reason);
	notice_once(&notices, "denied %s: %s; %s %s", shown.text, reason, how_to_allow(),
	            rule_format(&resolved, destination->port, destination->transport).text);
}

void report_refused(const struct destination *destination, const char *reason)
{
	const struct rule_text shown = destination_format(destination);
	audit_denial(&audit_log, "connect", shown.text, reason);
	notice_once(&notices, "closed a connection to %s: %s", shown.text, reason);
}

void report_failure(const struct destination *destination, const char *reason)
{
	notice_once(&notices, "cannot reach %s: %s", destination_format(destination).text, reason);
}
