#include <string.h>

#include "sentry/boot/home.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes home = home_in_accounts((struct bytes){data, size}, 1);
	for (size_t i = 0; i < home.length; i++)
		CHECK(home.data[i] && !strchr(":\n", home.data[i]));
	return 0;
}
