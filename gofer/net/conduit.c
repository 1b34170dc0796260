#include "gofer/net/conduit.h"

#include "base/memory.h"
#include "gofer/net/context.h"
#include "gofer/net/names.h"
#include "gofer/net/report.h"

static enum interceptor_side opposite(enum interceptor_side side)
{
	return side == SIDE_INSIDE ? SIDE_OUTSIDE : SIDE_INSIDE;
}

static int intercept(struct conduit *conduit)
{
	if (interceptor_run(conduit->interceptor) == 0)
		return 0;
	const char *reason = interceptor_failure(conduit->interceptor);
	if (reason && conduit->destination)
		report_refused(conduit->destination, reason);
	memory_free(TAKE(conduit->destination));
	return -ECONNRESET;
}

int conduit_guard(struct conduit *conduit, const struct destination *destination)
{
	if (interceptor_is_wanted(destination->host.name.text, destination->port)) {
		conduit->destination = memory_new(struct destination);
		if (!conduit->destination)
			return -ENOBUFS;
		*conduit->destination = *destination;
		TRY(interceptor_new(destination->host.name.text, destination->port, &conduit->interceptor));
		return intercept(conduit);
	}
	if (!access_checks_names(&context.access, destination))
		return 0;
	conduit->gate = memory_new(struct gate);
	if (!conduit->gate)
		return -ENOBUFS;
	*conduit->gate = (struct gate){.access = &context.access, .destination = *destination};
	return 0;
}

static void gate_drop(struct conduit *conduit)
{
	if (conduit->gate)
		gate_cleanup(conduit->gate);
	memory_free(TAKE(conduit->gate));
}

void conduit_cleanup(struct conduit *conduit)
{
	gate_drop(conduit);
	if (conduit->interceptor)
		interceptor_free(conduit->interceptor);
	memory_free(conduit->destination);
	text_cleanup(&conduit->queries);
	text_cleanup(&conduit->outlets[SIDE_INSIDE].storage);
	text_cleanup(&conduit->outlets[SIDE_OUTSIDE].storage);
}

/* What waits, as a text that more can be appended to. */
static struct text outlet_copy(const struct outlet *outlet)
{
	struct text fresh = {0};
	if (outlet->waiting.length > 0)
		text_append(&fresh, outlet->waiting);
	return fresh;
}

static int outlet_adopt(struct outlet *outlet, struct text fresh)
{
	text_cleanup(&outlet->storage);
	outlet->storage = fresh;
	outlet->waiting = fresh.failed ? (struct bytes){0} : bytes_of_text(&fresh);
	return text_status(&fresh);
}

static int pass_gate(struct conduit *conduit, struct bytes input)
{
	struct gate *gate = conduit->gate;
	struct text passed = outlet_copy(&conduit->outlets[SIDE_OUTSIDE]);
	const int error = gate_feed(gate, input, &passed);
	TRY(outlet_adopt(&conduit->outlets[SIDE_OUTSIDE], passed));
	if (error == -EACCES && gate->problem)
		report_refused(&gate->destination, gate->problem);
	else if (error == -EACCES)
		report_denied(&gate->asked);
	if (error < 0)
		return -ECONNRESET;
	if (gate->stage == GATE_OPEN)
		gate_drop(conduit);
	return 0;
}

static int resolve(struct conduit *conduit, struct bytes input)
{
	struct text *queries = &conduit->queries;
	conduit->outlets[SIDE_INSIDE].has_ended = conduit->outlets[SIDE_OUTSIDE].has_ended =
	        input.length == 0;
	if (input.length == 0)
		return 0;
	text_append(queries, input);
	TRY(text_status(queries));
	struct text answers = {0};
	const long used = names_answer_stream(bytes_of_text(queries), &answers);
	TRY(outlet_adopt(&conduit->outlets[SIDE_INSIDE], answers));
	queries->length -= TRY(used);
	memmove(queries->data, queries->data + used, queries->length);
	return 0;
}

bool conduit_wants_input(const struct conduit *conduit, enum interceptor_side from)
{
	if (conduit->interceptor)
		return interceptor_room(conduit->interceptor, from) > 0;
	return conduit->outlets[conduit->is_resolver ? SIDE_INSIDE : opposite(from)].waiting.length == 0;
}

int conduit_feed(struct conduit *conduit, enum interceptor_side from, struct bytes input)
{
	if (conduit->is_resolver)
		return resolve(conduit, input);
	if (conduit->interceptor) {
		if (input.length > 0)
			interceptor_feed(conduit->interceptor, from, input);
		else
			interceptor_feed_end(conduit->interceptor, from);
		return intercept(conduit);
	}
	struct outlet *outlet = &conduit->outlets[opposite(from)];
	outlet->has_ended = input.length == 0;
	if (outlet->has_ended)
		return 0;
	if (conduit->gate && from == SIDE_INSIDE)
		return pass_gate(conduit, input);

	outlet->waiting = input;
	if (!conduit->gate)
		return 0;
	const bool awaits_server = conduit->gate->stage == GATE_UPGRADE;
	gate_hear_server(conduit->gate, input);
	return awaits_server ? pass_gate(conduit, (struct bytes){input.data, 0}) : 0;
}

int conduit_keep(struct conduit *conduit, enum interceptor_side to)
{
	struct outlet *outlet = &conduit->outlets[to];
	const bool is_borrowed = outlet->waiting.length > 0 && outlet->storage.length == 0;
	return is_borrowed ? outlet_adopt(outlet, outlet_copy(outlet)) : 0;
}

struct bytes conduit_output(const struct conduit *conduit, enum interceptor_side to)
{
	return conduit->interceptor ? interceptor_output(conduit->interceptor, to)
	                            : conduit->outlets[to].waiting;
}

int conduit_output_taken(struct conduit *conduit, enum interceptor_side to, size_t length)
{
	if (conduit->interceptor) {
		interceptor_output_taken(conduit->interceptor, to, length);
		return conduit->destination ? intercept(conduit) : 0;
	}
	struct outlet *outlet = &conduit->outlets[to];
	outlet->waiting = (struct bytes){outlet->waiting.data + length, outlet->waiting.length - length};
	return outlet->waiting.length == 0 ? outlet_adopt(outlet, (struct text){0}) : 0;
}

bool conduit_output_has_ended(const struct conduit *conduit, enum interceptor_side to)
{
	if (conduit->interceptor)
		return interceptor_output_has_ended(conduit->interceptor, to);
	const bool awaits_server = conduit->gate && conduit->gate->stage == GATE_UPGRADE &&
	                           !conduit->outlets[SIDE_INSIDE].has_ended;
	return !awaits_server && conduit->outlets[to].has_ended && conduit->outlets[to].waiting.length == 0;
}
