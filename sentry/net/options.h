/* Socket options. Values and lengths are distrusted. */
#pragma once

#include "sentry/net/socket.h"

/* No option that we have is longer. What the workload gives beyond it is not read. */
#define OPTION_MAX_BYTES 256

/* `OWNED(option) option = {...};` */
struct option {
	struct task *task;
	int32_t level;
	int32_t name;
	struct bytes value; /* to set */
	uint32_t capacity; /* to get: the reply is cut to it, but for -ERANGE, when only its length is told */
	struct text reply;
};

void option_cleanup(struct option *option);

MUST_CHECK int socket_set_option(struct socket *socket, struct option *option);
MUST_CHECK int socket_get_option(struct socket *socket, struct option *option);

/* For protocols. */

/* -EINVAL if the value is too short. */
MUST_CHECK int option_number(const struct option *option, int32_t *out);
MUST_CHECK int option_reply(struct option *option, const void *data, size_t length);
MUST_CHECK int option_reply_number(struct option *option, int32_t number);

/* An option that is an int32_t in a struct. A table of them ends with a row of zeros. */
struct number_option {
	int32_t name;
	size_t offset;
	int32_t lowest;
	int32_t highest; /* if both are 0 it is a switch, which any other value turns on */
};

/* Both fail with -ENOPROTOOPT if the table lacks the option. */
MUST_CHECK int number_option_set(const struct number_option *table, void *values,
                                 const struct option *option);
MUST_CHECK int number_option_get(const struct number_option *table, const void *values,
                                 struct option *option);
