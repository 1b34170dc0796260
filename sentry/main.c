/* sentry-kernel, which only the launcher starts, with the descriptors of sentry/boot/control.h. */
#include <signal.h>

#include "base/host.h"
#include "base/log.h"
#include "platform/start.h"
#include "sentry/boot/boot.h"
#include "sentry/boot/control.h"
#include "sentry/boot/wire_file.h"

/* The strings of the description point into these bytes for good. */
static uint8_t *description_wire;

static int description_load(struct description *out)
{
	OWNED(host_fd) file = {SENTRY_FD_DESCRIPTION};
	const long length = TRY(wire_file_load(file.number, DESCRIPTION_MAX_BYTES, &description_wire));
	return description_decode((struct bytes){description_wire, length}, out);
}

int main(void)
{
	static struct description description;
	const int error = description_load(&description);
	if (error < 0)
		log_fatal("sentry-kernel got no valid description (%s); only the sentry of the same build "
		          "can start it",
		          error_text(error));

	/* The workload gets these from the errors of the writes that caused them. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	platform_start(description.platform, SENTRY_FD_SUPERVISOR);
	boot(&description);
	platform_serve();
}
