#include "launcher/secret/hand_over.h"

#include "base/memory.h"
#include "launcher/refuse.h"
#include "launcher/secret/trust.h"

static int offer_send(const struct secrets_offer *offer, int socket)
{
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(SECRETS_MESSAGE_MAX_BYTES);
	if (!buffer)
		return -ENOMEM;
	struct writer writer = writer_over(buffer, SECRETS_MESSAGE_MAX_BYTES);
	secrets_offer_encode(offer, &writer);
	return secrets_message_send(socket, &writer);
}

static int offer_settle(struct description *description, int socket)
{
	struct secret_settings *settings = description->secrets;
	TRY(offer_send(&settings->offer, socket));

	struct secrets_answer answer;
	text_cleanup(&settings->answer);
	TRY(secrets_message_receive(socket, &settings->answer));
	TRY(secrets_answer_decode(bytes_of_text(&settings->answer), &answer));
	return trust_publish(&answer, &description->seed_files);
}

int secrets_hand_over(struct description *description, int socket)
{
	const int error = offer_settle(description, socket);
	return error < 0 ? REFUSE("cannot give the secrets to the network Gofer: %s", error_text(error)) : 0;
}
