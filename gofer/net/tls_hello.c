#include "gofer/net/tls_hello.h"

#include "base/math.h"

#define VERSION_MAJOR 3
#define RECORD_MAX_BYTES 16384
#define HANDSHAKE_CLIENT_HELLO 1
#define HANDSHAKE_HEADER_BYTES 4
#define VERSION_AND_RANDOM_BYTES 34
#define EXTENSION_SERVER_NAME 0
#define NAME_TYPE_HOST 0

static int read_number(struct reader *reader, size_t width, size_t *out)
{
	struct bytes digits;
	TRY(reader_bytes(reader, width, &digits));
	*out = 0;
	for (size_t i = 0; i < width; i++)
		*out = *out << 8 | digits.data[i];
	return 0;
}

/* A length of `width` bytes, and that many bytes. */
static int read_vector(struct reader *reader, size_t width, struct reader *out)
{
	size_t length;
	TRY(read_number(reader, width, &length));
	return reader_bytes(reader, length, &out->rest);
}

static int read_record(struct reader *reader, struct bytes *fragment)
{
	const struct bytes start = reader->rest;
	if ((start.length > 0 && start.data[0] != TLS_RECORD_HANDSHAKE) ||
	    (start.length > 1 && start.data[1] != VERSION_MAJOR))
		return -EBADMSG;
	size_t type_and_version;
	size_t length;
	if (read_number(reader, 3, &type_and_version) < 0 || read_number(reader, 2, &length) < 0)
		return -EAGAIN;
	if (length == 0 || length > RECORD_MAX_BYTES)
		return -EBADMSG;
	return reader_bytes(reader, length, fragment) < 0 ? -EAGAIN : 0;
}

/* Joins records until they hold the first handshake message, which must end where a record does. */
static int join_records(struct bytes input, struct writer *joined, struct reader *body)
{
	struct reader records = reader_over(input);
	for (;;) {
		struct bytes fragment;
		TRY(read_record(&records, &fragment));
		writer_bytes(joined, fragment);
		if (joined->data[0] != HANDSHAKE_CLIENT_HELLO)
			return -EBADMSG;
		struct reader message = reader_over((struct bytes){joined->data + 1, joined->length - 1});
		if (read_vector(&message, HANDSHAKE_HEADER_BYTES - 1, body) == 0)
			return reader_expect_end(&message);
	}
}

static int read_server_name(struct reader extension, struct host *out)
{
	struct reader list;
	struct reader name;
	size_t type;
	TRY(read_vector(&extension, 2, &list));
	TRY(reader_expect_end(&extension));
	TRY(read_number(&list, 1, &type));
	TRY(read_vector(&list, 2, &name));
	TRY(reader_expect_end(&list));
	return type == NAME_TYPE_HOST && host_parse(name.rest, out) == 0 ? 0 : -EBADMSG;
}

static int read_extensions(struct reader extensions, struct host *out)
{
	struct host host;
	bool has_name = false;
	while (extensions.rest.length > 0) {
		size_t type;
		struct reader extension;
		TRY(read_number(&extensions, 2, &type));
		TRY(read_vector(&extensions, 2, &extension));
		if (type != EXTENSION_SERVER_NAME)
			continue;
		if (has_name)
			return -EBADMSG;
		TRY(read_server_name(extension, &host));
		has_name = true;
	}
	if (!has_name)
		return -ENOENT;
	*out = host;
	return 0;
}

int tls_hello_server_name(struct bytes input, struct host *out)
{
	uint8_t buffer[TLS_HELLO_MAX_BYTES];
	struct writer joined = writer_over(buffer, sizeof buffer);
	struct reader hello;
	input.length = MIN(input.length, TLS_HELLO_MAX_BYTES);
	const int error = join_records(input, &joined, &hello);
	TRY(error == -EAGAIN && input.length == TLS_HELLO_MAX_BYTES ? -EBADMSG : error);

	struct bytes version_and_random;
	struct reader session;
	struct reader ciphers;
	struct reader compressions;
	TRY(reader_bytes(&hello, VERSION_AND_RANDOM_BYTES, &version_and_random));
	TRY(read_vector(&hello, 1, &session));
	TRY(read_vector(&hello, 2, &ciphers));
	TRY(read_vector(&hello, 1, &compressions));
	if (hello.rest.length == 0)
		return -ENOENT;

	struct reader extensions;
	TRY(read_vector(&hello, 2, &extensions));
	TRY(reader_expect_end(&hello));
	return read_extensions(extensions, out);
}
