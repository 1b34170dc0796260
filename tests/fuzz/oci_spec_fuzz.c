#include "runsc-compat/cgroup/settings.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/lifecycle/translate.h"
#include "runsc-compat/spec/seccomp.h"
#include "tests/fuzz/fuzz.h"

static unsigned error_count;

static void error_note(enum report_level level, UNUSED const char *message)
{
	error_count += level == LEVEL_ERROR;
}

static int spec_check(struct document *document, struct bytes text)
{
	struct spec spec;
	struct bytes program;
	TRY(document_parse(document, SPEC_FILE, text));
	TRY(spec_read(document, &spec));
	CHECK(spec.process.description.arguments.count > 0 &&
	      spec.process.description.working_folder[0] == '/');
	for (uint32_t i = 0; i < spec.mounts.count; i++)
		CHECK(spec.mounts.items[i].destination[0] == '/');
	CHECK(resources_are_set(&spec.resources) || translate_limits(&spec.resources).memory_bytes == 0);
	return seccomp_profile_compile(document, &program);
}

/* Every refusal has exactly one explanation. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	report_init();
	report_divert(error_note);
	error_count = 0;
	OWNED(document) document = {0};
	const int error = spec_check(&document, (struct bytes){data, size});
	CHECK(error_count == (error < 0));
	return 0;
}
