#include "sentry/fs/host/relay_protocol.h"

#include <string.h>

#include "sentry/boot/description.h"

void relay_settings_encode(const struct lx_termios2 *settings, struct writer *writer)
{
	writer_u32(writer, settings->input_flags);
	writer_u32(writer, settings->output_flags);
	writer_u32(writer, settings->control_flags);
	writer_u32(writer, settings->local_flags);
	writer_u8(writer, settings->line);
	writer_bytes(writer, (struct bytes){settings->characters, sizeof settings->characters});
	writer_u32(writer, settings->input_speed);
	writer_u32(writer, settings->output_speed);
}

int relay_settings_decode(struct reader *reader, struct lx_termios2 *out)
{
	struct lx_termios2 settings = {0};
	struct bytes characters;

	TRY(reader_u32(reader, &settings.input_flags));
	TRY(reader_u32(reader, &settings.output_flags));
	TRY(reader_u32(reader, &settings.control_flags));
	TRY(reader_u32(reader, &settings.local_flags));
	TRY(reader_u8(reader, &settings.line));
	TRY(reader_bytes(reader, sizeof settings.characters, &characters));
	TRY(reader_u32(reader, &settings.input_speed));
	TRY(reader_u32(reader, &settings.output_speed));

	memcpy(settings.characters, characters.data, sizeof settings.characters);
	*out = settings;
	return 0;
}

void relay_size_encode(const struct lx_winsize *size, struct writer *writer)
{
	writer_u16(writer, size->rows);
	writer_u16(writer, size->columns);
	writer_u16(writer, size->width_pixels);
	writer_u16(writer, size->height_pixels);
}

int relay_size_decode(struct reader *reader, struct lx_winsize *out)
{
	struct lx_winsize size = {0};

	TRY(reader_u16(reader, &size.rows));
	TRY(reader_u16(reader, &size.columns));
	TRY(reader_u16(reader, &size.width_pixels));
	TRY(reader_u16(reader, &size.height_pixels));

	*out = size;
	return 0;
}

void relay_request_encode(const struct relay_request *request, struct writer *writer)
{
	writer_u8(writer, request->call);
	writer_u8(writer, request->stream);
	writer_u8(writer, request->notify);
	writer_u32(writer, request->argument);
	if (request->call == RELAY_SET_SETTINGS)
		relay_settings_encode(&request->settings, writer);
	if (request->call == RELAY_SET_SIZE)
		relay_size_encode(&request->size, writer);
}

static uint32_t largest_argument(enum relay_call call)
{
	switch (call) {
	case RELAY_READ:
		return RELAY_MAX_DATA_BYTES;
	case RELAY_SET_SETTINGS:
		return LX_TCSETSF2 - LX_TCSETS2;
	case RELAY_FLUSH:
		return LX_TCIOFLUSH;
	case RELAY_FLOW:
		return LX_TCION;
	default:
		return 0;
	}
}

int relay_request_decode(struct bytes wire, struct relay_request *out)
{
	struct reader reader = reader_over(wire);
	struct relay_request request = {0};
	uint8_t call;

	TRY(reader_u8(&reader, &call));
	TRY(reader_u8(&reader, &request.stream));
	TRY(reader_bool(&reader, &request.notify));
	TRY(reader_u32(&reader, &request.argument));
	if (call >= RELAY_CALL_COUNT || request.stream >= PROCESS_MAX_STREAMS ||
	    request.argument > largest_argument(call))
		return -EBADMSG;
	request.call = call;

	if (call == RELAY_SET_SETTINGS)
		TRY(relay_settings_decode(&reader, &request.settings));
	if (call == RELAY_SET_SIZE)
		TRY(relay_size_decode(&reader, &request.size));
	TRY(reader_expect_end(&reader));

	*out = request;
	return 0;
}
