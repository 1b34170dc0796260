#include "launcher/stage/binary_patch.h"

#include <inttypes.h>
#include <sha1.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/math.h"
#include "launcher/stage/disk.h"

#define PIECE_BYTES (64 * KIB)
#define LINE_BYTES 52
#define GROUP_BYTES 4
#define GROUP_DIGITS 5
#define LETTER_COUNT 26

_Static_assert(OBJECT_NAME_BYTES == SHA1_DIGEST_STRING_LENGTH, "git names objects by SHA-1");

static const char digits[] =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
static uint8_t piece[PIECE_BYTES];
static uint8_t line[LINE_BYTES];

static long piece_read(int fd, int64_t offset, int64_t size)
{
	if (offset == size)
		return 0;
	const long length =
	        host_call(SYS_pread64, fd, piece, MIN(PIECE_BYTES, (uint64_t)(size - offset)), offset);
	return length == 0 ? -ESTALE : length;
}

int binary_patch_name_object(int fd, char name[OBJECT_NAME_BYTES])
{
	if (fd < 0) {
		snprintf(name, OBJECT_NAME_BYTES, "%0*d", OBJECT_NAME_BYTES - 1, 0);
		return 0;
	}
	const int64_t size = TRY(disk_size(fd));
	char header[sizeof "blob -9223372036854775808"];
	snprintf(header, sizeof header, "blob %" PRId64, size);
	SHA1_CTX digest;
	SHA1Init(&digest);
	SHA1Update(&digest, (const uint8_t *)header, strlen(header) + 1);
	for (int64_t offset = 0; offset < size;) {
		const long length = TRY(piece_read(fd, offset, size));
		SHA1Update(&digest, piece, length);
		offset += length;
	}
	SHA1End(&digest, name);
	return 0;
}

/* A letter for the length, then base 85. */
static void line_print(struct printer *printer, const uint8_t *bytes, size_t length)
{
	const uint32_t base = sizeof digits - 1;
	char text[LINE_BYTES / GROUP_BYTES * GROUP_DIGITS + 1] = "";
	for (size_t group = 0; group * GROUP_BYTES < length; group++) {
		uint32_t value = 0;
		for (size_t i = group * GROUP_BYTES; i < (group + 1) * GROUP_BYTES; i++)
			value = value << CHAR_BIT | (i < length ? bytes[i] : 0);
		for (size_t i = GROUP_DIGITS; i-- > 0; value /= base)
			text[group * GROUP_DIGITS + i] = digits[value % base];
	}
	const int letter = length <= LETTER_COUNT ? 'A' + length - 1 : 'a' + length - 1 - LETTER_COUNT;
	printer_printf(printer, "%c%s\n", letter, text);
}

static int lines_print(struct printer *printer, z_stream *stream, int fd, int64_t size)
{
	int64_t offset = 0;
	int outcome = Z_OK;
	while (outcome == Z_OK && printer->error == 0) {
		stream->next_out = line;
		stream->avail_out = sizeof line;
		while (outcome == Z_OK && stream->avail_out > 0) {
			if (stream->avail_in == 0) {
				stream->next_in = piece;
				stream->avail_in = TRY(piece_read(fd, offset, size));
				offset += stream->avail_in;
			}
			outcome = deflate(stream, offset == size ? Z_FINISH : Z_NO_FLUSH);
		}
		if (stream->avail_out < sizeof line)
			line_print(printer, line, sizeof line - stream->avail_out);
	}
	return outcome == Z_OK || outcome == Z_STREAM_END ? 0 : -EIO;
}

int binary_patch_print_literal(struct printer *printer, int fd)
{
	const int64_t size = TRY(disk_size(fd));
	z_stream stream = {0};
	if (deflateInit(&stream, Z_BEST_SPEED) != Z_OK)
		return -ENOMEM;
	printer_printf(printer, "literal %" PRId64 "\n", size);
	const int error = lines_print(printer, &stream, fd, size);
	printer_printf(printer, "\n");
	deflateEnd(&stream);
	return error;
}
