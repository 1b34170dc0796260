#include "gofer/rpc/network_settings.h"

static int read_count(struct reader *reader, uint32_t most, uint32_t *out)
{
	uint32_t count;
	TRY(reader_u32(reader, &count));
	if (count > most)
		return -EBADMSG;
	*out = count;
	return 0;
}

void network_settings_encode_for_sentry(const struct network_settings *settings, struct writer *writer)
{
	writer_u32(writer, settings->mode);
	writer_u32(writer, settings->socket_count);
	for (uint32_t i = 0; i < settings->socket_count; i++)
		writer_string(writer, settings->sockets[i].path);
}

int network_settings_decode_for_sentry(struct reader *reader, struct network_settings *out)
{
	uint32_t mode;
	TRY(read_count(reader, NETWORK_MODE_COUNT - 1, &mode));
	out->mode = mode;
	TRY(read_count(reader, NETWORK_MAX_SOCKETS, &out->socket_count));
	for (uint32_t i = 0; i < out->socket_count; i++)
		TRY(reader_string(reader, &out->sockets[i].path));
	return 0;
}

static void write_strings(struct writer *writer, const char *const *strings, uint32_t count)
{
	writer_u32(writer, count);
	for (uint32_t i = 0; i < count; i++)
		writer_string(writer, strings[i]);
}

static int read_strings(struct reader *reader, uint32_t most, const char **strings, uint32_t *count)
{
	TRY(read_count(reader, most, count));
	for (uint32_t i = 0; i < *count; i++)
		TRY(reader_string(reader, &strings[i]));
	return 0;
}

static void write_list(struct writer *writer, const struct network_list *list)
{
	writer_u8(writer, list->applies);
	write_strings(writer, list->rules, list->count);
}

static int read_list(struct reader *reader, struct network_list *list)
{
	TRY(reader_bool(reader, &list->applies));
	return read_strings(reader, NETWORK_MAX_RULES, list->rules, &list->count);
}

static void write_optional(struct writer *writer, const char *string)
{
	write_strings(writer, &string, string != NULL);
}

static int read_optional(struct reader *reader, const char **out)
{
	uint32_t count;
	*out = NULL;
	return read_strings(reader, 1, out, &count);
}

void network_settings_encode(const struct network_settings *settings, struct writer *writer)
{
	network_settings_encode_for_sentry(settings, writer);
	write_list(writer, &settings->allowed);
	write_list(writer, &settings->narrowing);
	write_strings(writer, settings->pins, settings->pin_count);
	write_strings(writer, settings->publications, settings->publication_count);
	writer_u8(writer, settings->loopback_is_hosts);
	write_optional(writer, settings->proxy);
	write_optional(writer, settings->no_proxy);
	write_optional(writer, settings->resolver_file);
}

int network_settings_decode(struct reader *reader, struct network_settings *out)
{
	TRY(network_settings_decode_for_sentry(reader, out));
	TRY(read_list(reader, &out->allowed));
	TRY(read_list(reader, &out->narrowing));
	TRY(read_strings(reader, NETWORK_MAX_PINS, out->pins, &out->pin_count));
	TRY(read_strings(reader, NETWORK_MAX_PUBLICATIONS, out->publications, &out->publication_count));
	TRY(reader_bool(reader, &out->loopback_is_hosts));
	TRY(read_optional(reader, &out->proxy));
	TRY(read_optional(reader, &out->no_proxy));
	return read_optional(reader, &out->resolver_file);
}
