/* The text of --secret. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "launcher/secret/specification.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(string_pool) pool = {0};
	struct secret_specification specification;
	const char *problem = NULL;
	if (secret_specification_parse(&pool, (struct bytes){data, size}, &specification, &problem) < 0) {
		CHECK(problem);
		return 0;
	}
	CHECK(specification.name[0] && !strchr(specification.name, '='));
	CHECK(specification.rule.port && specification.rule.host[0] &&
	      !strpbrk(specification.rule.host, "*/,@"));
	return 0;
}
