#include "launcher/reception.h"

#include <sys/socket.h>

#include "launcher/notices.h"
#include "sentry/boot/control.h"
#include "sentry/boot/wire_file.h"

size_t reception_watch(const struct reception *reception, struct pollfd watches[RECEPTION_MAX_WATCHES])
{
	const bool has_room = reception->client_count < RECEPTION_MAX_CLIENTS;
	watches[0] = (struct pollfd){has_room ? reception->listener : -1, .events = POLLIN};
	for (size_t i = 0; i < reception->client_count; i++)
		watches[1 + i] = (struct pollfd){reception->clients[i], .events = POLLIN};
	return 1 + reception->client_count;
}

static void text_encode(const void *subject, struct writer *writer)
{
	const struct text *text = subject;
	writer_bytes(writer, bytes_of_text(text));
}

static int notices_store(struct host_fd *file)
{
	OWNED(text) lines = {0};
	notices_take(&lines);
	if (lines.length > 0)
		file->number = TRY(wire_file_store(text_encode, &lines, lines.length));
	return 0;
}

/* `attached` gets a descriptor to go with the answer. */
static int message_answer(const struct reception *reception, struct control_message message, int given,
                          int sentry, struct host_fd *attached)
{
	if (message.subject != CONTROL_VERSION)
		return -EPROTONOSUPPORT;
	if (message.kind == CONTROL_DESCRIBE) {
		attached->number = TRY(description_store_guest(reception->description));
		return 0;
	}
	if (message.kind == CONTROL_NOTICES)
		return notices_store(attached);
	if ((message.kind != CONTROL_ATTACH && message.kind != CONTROL_REQUEST) || given < 0)
		return -EBADMSG;
	return control_send_with(sentry, message, given);
}

/* Returns whether the client is done with. */
static bool client_serve(struct reception *reception, int client, int sentry)
{
	struct control_message message;
	OWNED(host_fd) given = {-1};
	const int error = control_receive_with(client, &message, &given);
	if (error < 0)
		return error != -EAGAIN;
	if (message.kind == CONTROL_STOP) {
		reception->stop_is_asked_for = true;
		return false;
	}

	OWNED(host_fd) attached = {-1};
	const int result = message_answer(reception, message, given.number, sentry, &attached);
	IGNORE(control_send_with(client, (struct control_message){CONTROL_ANSWER, .error = result},
	                         attached.number));
	return true;
}

static void client_attend(struct reception *reception, size_t index, int sentry)
{
	if (!client_serve(reception, reception->clients[index], sentry))
		return;
	host_close(reception->clients[index]);
	reception->clients[index] = reception->clients[--reception->client_count];
}

void reception_serve(struct reception *reception, const struct pollfd *watches, int sentry)
{
	for (size_t i = reception->client_count; i > 0; i--)
		if (watches[i].revents)
			client_attend(reception, i - 1, sentry);

	const int client = watches[0].revents ? accept4(reception->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
	if (client >= 0) {
		reception->clients[reception->client_count++] = client;
		client_attend(reception, reception->client_count - 1, sentry);
	}
}

void reception_cleanup(struct reception *reception)
{
	for (size_t i = 0; i < reception->client_count; i++)
		host_close(reception->clients[i]);
}
