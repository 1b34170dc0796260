/* sentry-kernel, which only the launcher starts, with the descriptors of sentry/boot/control.h. */
#include <signal.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/log.h"
#include "base/memory.h"
#include "platform/start.h"
#include "sentry/boot/boot.h"
#include "sentry/boot/control.h"

/* The strings of the description point into these bytes for good. */
static uint8_t *description_wire;

static int description_load(struct description *out)
{
	OWNED(host_fd) file = {SENTRY_FD_DESCRIPTION};
	struct stat status;
	TRY(host_call(SYS_fstat, file.number, &status));
	if (status.st_size > DESCRIPTION_MAX_BYTES)
		return -EMSGSIZE;

	description_wire = memory_alloc_uninitialised(status.st_size);
	if (!description_wire)
		return -ENOMEM;
	const long length = TRY(host_call(SYS_pread64, file.number, description_wire, status.st_size, 0));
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

	platform_start(description.platform, SENTRY_FD_CONTROL);
	boot(&description);
	platform_serve();
}
