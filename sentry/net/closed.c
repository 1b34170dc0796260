#include "sentry/net/closed.h"

#include "base/log_queue.h"
#include "base/text.h"
#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/notice.h"

#define REASON "there is no network"

static void deny(const char *action, const char *kind, const char *rule)
{
	report_denial(action, rule, REASON);
	notice_once(&kernel.net.notices, "denied %s%s; to allow it, add --allow %s", kind, rule, rule);
	notices_flush();
}

int closed_refuse(const struct endpoint *remote, const char *suffix)
{
	OWNED(text) rule = {0};
	text_printf(&rule, "%s:%u%s", ip_format_bracketed(&remote->address).text, remote->port, suffix);
	if (text_status(&rule) == 0 && remote->port != 0 && !ip_is_group(&remote->address))
		deny("connect", "", rule.data);
	return -ENETUNREACH;
}

int closed_answer(struct bytes message, struct dns_answer *out)
{
	struct dns_query query;
	struct ip_address loopback;
	TRY(dns_query_parse(message, &query));
	const bool is_local = dns_is_for_localhost(&query, &loopback);
	if (!is_local && dns_asks_for_address(&query))
		deny("lookup", "the name ", query.name.text);
	*out = dns_answer_make(&query, is_local ? &loopback : NULL);
	return 0;
}
