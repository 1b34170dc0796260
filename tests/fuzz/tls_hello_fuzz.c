/* A TLS client's first message. A verdict on a part of the input is the verdict on all of it. */
#include "gofer/net/tls_hello.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct host whole;
	struct host part;
	const int verdict = tls_hello_server_name((struct bytes){data, size}, &whole);
	const int early_verdict = tls_hello_server_name((struct bytes){data, size - size / 4}, &part);
	CHECK(verdict == 0 || verdict == -EAGAIN || verdict == -ENOENT || verdict == -EBADMSG);
	CHECK(early_verdict == -EAGAIN || early_verdict == verdict);
	CHECK(early_verdict != 0 || strcmp(whole.name.text, part.name.text) == 0);
	CHECK(verdict != 0 || host_parse(bytes_of_string(whole.name.text), &part) == 0);
	return 0;
}
