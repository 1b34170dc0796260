#include "gofer/net/secret/websocket.h"

#include "base/math.h"

#define FLAG_FINAL 0x80
#define FLAGS_OF_EXTENSIONS 0x70
#define FLAG_MASKED 0x80
#define OPCODE_BITS 0x0f
#define SHORT_LENGTH_MAX 125
#define LENGTH_IN_TWO_BYTES 126
#define LENGTH_IN_EIGHT_BYTES 127
#define HEADER_MIN_BYTES 2
#define HEADER_MAX_BYTES 10

enum opcode {
	OPCODE_CONTINUATION = 0,
	OPCODE_TEXT = 1,
	OPCODE_BINARY = 2,
	OPCODE_CLOSE = 8,
	OPCODE_PING = 9,
	OPCODE_PONG = 10,
};

struct frame_header {
	bool is_final;
	uint8_t opcode;
	uint64_t payload_bytes;
};

/* How many bytes of length follow a header's second byte. */
static size_t extended_length_bytes(uint8_t length_code)
{
	if (length_code <= SHORT_LENGTH_MAX)
		return 0;
	return length_code == LENGTH_IN_TWO_BYTES ? sizeof(uint16_t) : sizeof(uint64_t);
}

/* Returns the header's length. */
static long frame_header_parse(struct bytes input, struct frame_header *out)
{
	if (input.length < HEADER_MIN_BYTES)
		return -EAGAIN;
	if ((input.data[0] & FLAGS_OF_EXTENSIONS) || (input.data[1] & FLAG_MASKED))
		return -EBADMSG;
	const size_t length = HEADER_MIN_BYTES + extended_length_bytes(input.data[1]);
	if (input.length < length)
		return -EAGAIN;

	uint64_t payload_bytes = length == HEADER_MIN_BYTES ? input.data[1] : 0;
	for (size_t i = HEADER_MIN_BYTES; i < length; i++)
		payload_bytes = payload_bytes << 8 | input.data[i];
	if (payload_bytes > INT64_MAX)
		return -EBADMSG;
	*out = (struct frame_header){input.data[0] & FLAG_FINAL, input.data[0] & OPCODE_BITS, payload_bytes};
	return length;
}

static void frame_append(struct text *out, bool is_final, uint8_t opcode, const struct text *payload)
{
	uint8_t header[HEADER_MAX_BYTES] = {(is_final ? FLAG_FINAL : 0) | opcode, payload->length};
	if (payload->length > SHORT_LENGTH_MAX)
		header[1] = payload->length <= UINT16_MAX ? LENGTH_IN_TWO_BYTES : LENGTH_IN_EIGHT_BYTES;
	const size_t length = HEADER_MIN_BYTES + extended_length_bytes(header[1]);
	for (size_t i = HEADER_MIN_BYTES; i < length; i++)
		header[i] = (uint64_t)payload->length >> 8 * (length - 1 - i);

	text_append(out, (struct bytes){header, length});
	text_append(out, bytes_of_text(payload));
}

static long control_pass(struct swap_table *table, struct frame_header header, struct bytes rest,
                         struct text *out)
{
	if (!header.is_final || header.opcode > OPCODE_PONG || header.payload_bytes > SHORT_LENGTH_MAX)
		return -EBADMSG;

	OWNED(text) payload = {0};
	scrub_whole(table, (struct bytes){rest.data, header.payload_bytes}, &payload);
	TRY(text_status(&payload));
	if (payload.length > SHORT_LENGTH_MAX)
		return -EBADMSG;
	frame_append(out, true, header.opcode, &payload);
	return header.payload_bytes;
}

static long data_pass(struct websocket *websocket, struct scrubber *scrubber, struct bytes input,
                      struct text *out)
{
	input.length = MIN(input.length, websocket->remaining_bytes);
	websocket->remaining_bytes -= input.length;
	const bool ends_message = websocket->frame_is_final && !websocket->remaining_bytes;

	OWNED(text) payload = {0};
	TRY(scrubber_pass(scrubber, input, ends_message, &payload));
	if (payload.length || ends_message) {
		frame_append(out, ends_message, websocket->next_opcode, &payload);
		websocket->next_opcode = OPCODE_CONTINUATION;
	}
	websocket->is_in_message = !ends_message;
	return input.length;
}

long websocket_pass(struct websocket *websocket, struct scrubber *scrubber, struct bytes input,
                    struct text *out)
{
	if (!input.length)
		return -EAGAIN;
	if (websocket->remaining_bytes)
		return data_pass(websocket, scrubber, input, out);

	struct frame_header header;
	const long header_length = TRY(frame_header_parse(input, &header));
	const struct bytes rest = {input.data + header_length, input.length - header_length};
	if (header.payload_bytes <= WEBSOCKET_WHOLE_FRAME_BYTES && rest.length < header.payload_bytes)
		return -EAGAIN;
	if (header.opcode >= OPCODE_CLOSE)
		return header_length + TRY(control_pass(scrubber->table, header, rest, out));

	const bool continues = header.opcode == OPCODE_CONTINUATION;
	if (header.opcode > OPCODE_BINARY || continues != websocket->is_in_message)
		return -EBADMSG;
	if (!continues)
		websocket->next_opcode = header.opcode;
	websocket->frame_is_final = header.is_final;
	websocket->remaining_bytes = header.payload_bytes;
	return header_length + TRY(data_pass(websocket, scrubber, rest, out));
}
