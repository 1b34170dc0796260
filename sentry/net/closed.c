#include "sentry/net/closed.h"

#include "base/text.h"
#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/kernel.h"

#define REASON "there is no network"

int closed_refuse(const struct endpoint *remote, const char *suffix)
{
	OWNED(text) rule = {0};
	text_printf(&rule, "%s:%u%s", ip_format_bracketed(&remote->address).text, remote->port, suffix);
	if (text_status(&rule) == 0 && remote->port != 0 && !ip_is_group(&remote->address)) {
		report_denial("connect", rule.data, REASON);
		notice_once(&kernel.net.notices, "denied %s; to allow it, add --allow %s", rule.data,
		            rule.data);
	}
	return -ENETUNREACH;
}

int closed_answer(struct bytes message, struct dns_answer *out)
{
	struct dns_query query;
	struct ip_address loopback;
	TRY(dns_query_parse(message, &query));
	const bool is_local = dns_is_for_localhost(&query, &loopback);
	if (!is_local && dns_asks_for_address(&query)) {
		const char *name = query.name.text;
		report_denial("lookup", name, REASON);
		notice_once(&kernel.net.notices, "denied the name %s; to allow it, add --allow %s", name,
		            name);
	}
	*out = dns_answer_make(&query, is_local ? &loopback : NULL);
	return 0;
}
