/* How a named sandbox is, for a person or as JSON. What its Sentry says of it is distrusted. */
#pragma once

#include "launcher/named/registry.h"

struct sandbox_status {
	const char *state; /* starting, running, paused, unreachable or ended */
	uint32_t task_count;
};

/* Asks the sandbox of an opened entry. */
struct sandbox_status status_ask(const struct entry *entry);

void status_append_json(const struct entry *entry, struct sandbox_status status, struct text *out);

void status_append_heading(struct text *out);
void status_append_row(const struct entry *entry, struct sandbox_status status, struct text *out);
