#include "launcher/run/run.h"

#include "base/log.h"
#include "launcher/run/explain.h"
#include "launcher/run/request.h"
#include "launcher/sandbox.h"
#include "launcher/usage.h"

int run_main(char **arguments)
{
	OWNED(request) request = {.front_end = FRONT_END_RUN};
	if (request_read(&request, arguments) < 0)
		return EXIT_OWN_FAILURE;
	if (request.wants_help)
		return usage_print();

	struct sandbox_outcome outcome;
	if (sandbox_run(&request.description, &outcome) < 0)
		return EXIT_OWN_FAILURE;
	if (outcome.failed_to_boot)
		boot_failure_explain(&request.description, outcome.failure);
	return outcome.status;
}
