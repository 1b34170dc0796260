#include "gofer/net/context.h"

#include "base/host.h"
#include "gofer/net/report.h"

struct context context;

int context_load(int fd)
{
	static uint8_t wire[NETWORK_SETTINGS_MAX_BYTES];
	const size_t length = TRY(host_call(SYS_pread64, fd, wire, sizeof wire, 0));
	struct reader reader = reader_over((struct bytes){wire, length});
	struct audit_log *log = network_audit_log();
	*log = (struct audit_log){.fd = NETWORK_FD_AUDIT, .source = AUDIT_NETWORK_GOFER};
	TRY(reader_u64(&reader, &log->run));
	TRY(network_settings_decode(&reader, &context.settings));
	TRY(reader_expect_end(&reader));

	const char *problem;
	if (context.settings.proxy)
		TRY(proxy_parse(bytes_of_string(context.settings.proxy), &context.proxy, &problem));
	return access_init(&context.access, &context.settings);
}
