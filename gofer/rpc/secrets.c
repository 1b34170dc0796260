#include "gofer/rpc/secrets.h"

#include <sys/socket.h>

#include "base/host.h"

#define DELETE 0x7f
#define RECEIVE_BYTES 16384

bool secret_value_is_valid(struct bytes value)
{
	if (!value.length || value.length > SECRET_VALUE_MAX_BYTES)
		return false;
	for (size_t i = 0; i < value.length; i++)
		if (value.data[i] < ' ' || value.data[i] == DELETE)
			return false;
	return value.data[0] != ' ' && value.data[value.length - 1] != ' ';
}

struct bytes secret_value_of_file(struct bytes contents)
{
	for (; contents.length; contents.length--) {
		const uint8_t last = contents.data[contents.length - 1];
		if (last != ' ' && last != '\t' && last != '\r' && last != '\n')
			break;
	}
	return contents;
}

static int count_decode(struct reader *reader, uint32_t most, uint32_t *out)
{
	TRY(reader_u32(reader, out));
	return *out <= most ? 0 : -EBADMSG;
}

static void list_encode(const struct secret_list *list, struct writer *writer)
{
	writer_u32(writer, list->count);
	for (uint32_t i = 0; i < list->count; i++)
		writer_string(writer, list->items[i]);
}

static int list_decode(struct reader *reader, struct secret_list *list)
{
	TRY(count_decode(reader, SECRET_LIST_MAX_ITEMS, &list->count));
	for (uint32_t i = 0; i < list->count; i++)
		TRY(reader_string(reader, &list->items[i]));
	return 0;
}

static void secret_encode(const struct secret *secret, struct writer *writer)
{
	writer_string(writer, secret->name);
	writer_string(writer, secret->placeholder);
	writer_string(writer, secret->value);
	writer_string(writer, secret->path);
}

static int secret_decode(struct reader *reader, struct secret *secret)
{
	TRY(reader_string(reader, &secret->name));
	TRY(reader_string(reader, &secret->placeholder));
	TRY(reader_string(reader, &secret->value));
	TRY(reader_string(reader, &secret->path));
	const bool is_valid = secret_value_is_valid(bytes_of_string(secret->placeholder)) &&
	                      secret_value_is_valid(bytes_of_string(secret->value));
	return is_valid ? 0 : -EBADMSG;
}

static void rule_encode(const struct secret_rule *rule, struct writer *writer)
{
	writer_u32(writer, rule->secret_index);
	writer_string(writer, rule->host);
	writer_u16(writer, rule->port);
	list_encode(&rule->headers, writer);
	list_encode(&rule->methods, writer);
	list_encode(&rule->path_prefixes, writer);
}

static int rule_decode(struct reader *reader, uint32_t secret_count, struct secret_rule *rule)
{
	TRY(reader_u32(reader, &rule->secret_index));
	TRY(reader_string(reader, &rule->host));
	TRY(reader_u16(reader, &rule->port));
	TRY(list_decode(reader, &rule->headers));
	TRY(list_decode(reader, &rule->methods));
	TRY(list_decode(reader, &rule->path_prefixes));
	return rule->secret_index < secret_count ? 0 : -EBADMSG;
}

static int version_decode(struct reader *reader)
{
	uint32_t version;
	TRY(reader_u32(reader, &version));
	return version == SECRETS_WIRE_VERSION ? 0 : -EPROTONOSUPPORT;
}

void secrets_offer_encode(const struct secrets_offer *offer, struct writer *writer)
{
	writer_u32(writer, SECRETS_WIRE_VERSION);
	writer_u32(writer, offer->secret_count);
	for (uint32_t i = 0; i < offer->secret_count; i++)
		secret_encode(&offer->secrets[i], writer);
	writer_u32(writer, offer->rule_count);
	for (uint32_t i = 0; i < offer->rule_count; i++)
		rule_encode(&offer->rules[i], writer);
	writer_blob(writer, offer->server_roots);
	writer_blob(writer, offer->workload_roots);
}

int secrets_offer_decode(struct bytes wire, struct secrets_offer *out)
{
	struct reader reader = reader_over(wire);
	struct secrets_offer offer = {0};

	TRY(version_decode(&reader));
	TRY(count_decode(&reader, SECRETS_MAX, &offer.secret_count));
	for (uint32_t i = 0; i < offer.secret_count; i++)
		TRY(secret_decode(&reader, &offer.secrets[i]));
	TRY(count_decode(&reader, SECRETS_MAX_RULES, &offer.rule_count));
	for (uint32_t i = 0; i < offer.rule_count; i++)
		TRY(rule_decode(&reader, offer.secret_count, &offer.rules[i]));
	TRY(reader_blob(&reader, &offer.server_roots));
	TRY(reader_blob(&reader, &offer.workload_roots));
	TRY(reader_expect_end(&reader));

	*out = offer;
	return 0;
}

void secrets_answer_encode(const struct secrets_answer *answer, struct writer *writer)
{
	writer_u32(writer, SECRETS_WIRE_VERSION);
	writer_blob(writer, answer->authority);
	writer_blob(writer, answer->bundle);
	writer_blob(writer, answer->java_store);
}

int secrets_answer_decode(struct bytes wire, struct secrets_answer *out)
{
	struct reader reader = reader_over(wire);
	struct secrets_answer answer = {0};

	TRY(version_decode(&reader));
	TRY(reader_blob(&reader, &answer.authority));
	TRY(reader_blob(&reader, &answer.bundle));
	TRY(reader_blob(&reader, &answer.java_store));
	TRY(reader_expect_end(&reader));

	*out = answer;
	return 0;
}

int secrets_message_send(int socket, const struct writer *message)
{
	struct bytes wire;
	TRY(writer_finish(message, &wire));
	for (size_t done = 0; done < wire.length;) {
		const long sent =
		        host_call(SYS_sendto, socket, wire.data + done, wire.length - done, MSG_NOSIGNAL);
		if (sent != -EINTR)
			done += TRY(sent);
	}
	return host_call(SYS_shutdown, socket, SHUT_WR);
}

int secrets_message_receive(int socket, struct text *message)
{
	while (message->length <= SECRETS_MESSAGE_MAX_BYTES) {
		uint8_t buffer[RECEIVE_BYTES];
		const long length = host_call(SYS_read, socket, buffer, sizeof buffer);
		if (length == 0)
			return message->length ? 0 : -EPIPE;
		if (length != -EINTR)
			text_append(message, (struct bytes){buffer, TRY(length)});
		TRY(text_status(message));
	}
	return -EMSGSIZE;
}
