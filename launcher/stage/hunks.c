#include "launcher/stage/hunks.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"

#define CONTEXT_LINES 3
/* After this many edits the search keeps its best path, and starts again from the end of that. */
#define MAX_EDITS_IN_ROUND 1024
#define MAX_COMPARED_BYTES (512 * MIB)
#define LINE_COST_BYTES 8
#define UNREACHED (-1)

struct lines {
	const uint8_t *data;
	uint32_t *starts; /* one more than there are lines */
	bool *is_edited;
	int32_t count;
};

/* Lines passed in each text. */
struct position {
	int32_t before;
	int32_t after;
};

struct comparison {
	struct lines before;
	struct lines after;
	struct position start; /* of what is still to be compared */
	struct position end;
	uint64_t compared_bytes;
	/* By edits, then by how many of them are removals: how many of the lines before have been passed. */
	int32_t *reach;
};

static void comparison_cleanup(struct comparison *comparison)
{
	memory_free(comparison->before.starts);
	memory_free(comparison->before.is_edited);
	memory_free(comparison->after.starts);
	memory_free(comparison->after.is_edited);
	memory_free(comparison->reach);
}

static int lines_split(struct lines *lines, struct bytes text)
{
	CHECK(text.length <= HUNKS_MAX_TEXT_BYTES);
	size_t most = 1;
	for (size_t i = 0; i < text.length; i++)
		most += text.data[i] == '\n';
	lines->data = text.data;
	lines->starts = memory_array(most + 1, sizeof *lines->starts);
	lines->is_edited = memory_array(most + 1, sizeof *lines->is_edited);
	if (!lines->starts || !lines->is_edited)
		return -ENOMEM;
	for (size_t i = 0; i < text.length; i++)
		if (text.data[i] == '\n' || i + 1 == text.length)
			lines->starts[++lines->count] = i + 1;
	return 0;
}

static struct bytes line_at(const struct lines *lines, int32_t index)
{
	return (struct bytes){lines->data + lines->starts[index],
	                      lines->starts[index + 1] - lines->starts[index]};
}

static bool lines_match(struct comparison *comparison, struct position at)
{
	const struct bytes before = line_at(&comparison->before, at.before);
	const struct bytes after = line_at(&comparison->after, at.after);
	const bool lengths_match = before.length == after.length;
	comparison->compared_bytes += LINE_COST_BYTES + (lengths_match ? before.length : 0);
	return lengths_match && memcmp(before.data, after.data, before.length) == 0;
}

static struct position matches_pass(struct comparison *comparison, struct position at)
{
	while (at.before < comparison->end.before && at.after < comparison->end.after &&
	       lines_match(comparison, at))
		at = (struct position){at.before + 1, at.after + 1};
	return at;
}

static int32_t *reach_of(const struct comparison *comparison, int32_t edits, int32_t removals)
{
	return &comparison->reach[edits * (edits + 1) / 2 + removals];
}

static struct position position_of(const struct comparison *comparison, int32_t edits, int32_t removals)
{
	const int32_t before = *reach_of(comparison, edits, removals);
	const int32_t matches = before - comparison->start.before - removals;
	return (struct position){before, comparison->start.after + matches + edits - removals};
}

/* Where the best path stands right after its last edit. Returns whether that was a removal, or UNREACHED. */
static int last_edit_find(const struct comparison *comparison, int32_t edits, int32_t removals,
                          struct position *out)
{
	struct position removing = {UNREACHED, 0};
	struct position adding = {UNREACHED, 0};
	if (removals > 0)
		removing = position_of(comparison, edits - 1, removals - 1);
	if (removals < edits)
		adding = position_of(comparison, edits - 1, removals);
	const bool can_remove = removing.before != UNREACHED && removing.before < comparison->end.before;
	const bool can_add = adding.before != UNREACHED && adding.after < comparison->end.after;
	if (!can_remove && !can_add)
		return UNREACHED;
	const bool removes = can_remove && (!can_add || removing.before >= adding.before);
	*out = removes ? (struct position){removing.before + 1, removing.after}
	               : (struct position){adding.before, adding.after + 1};
	return removes;
}

/* Extends every path by one edit. Returns the removals of the one that gets furthest. */
static int32_t paths_extend(struct comparison *comparison, int32_t edits)
{
	int32_t best = 0;
	int32_t best_progress = UNREACHED;
	for (int32_t removals = 0; removals <= edits; removals++) {
		struct position at;
		*reach_of(comparison, edits, removals) = UNREACHED;
		if (last_edit_find(comparison, edits, removals, &at) == UNREACHED)
			continue;
		at = matches_pass(comparison, at);
		*reach_of(comparison, edits, removals) = at.before;
		/* Among equals, the one that has kept most to the middle. */
		const int32_t progress = at.before + at.after;
		if (progress > best_progress || (progress == best_progress && 2 * removals <= edits)) {
			best = removals;
			best_progress = progress;
		}
	}
	return best;
}

static void path_mark(struct comparison *comparison, int32_t edits, int32_t removals)
{
	for (; edits > 0; edits--) {
		struct position at;
		const int removes = last_edit_find(comparison, edits, removals, &at);
		CHECK(removes != UNREACHED);
		if (removes)
			comparison->before.is_edited[at.before - 1] = true;
		else
			comparison->after.is_edited[at.after - 1] = true;
		removals -= removes;
	}
}

static bool is_affordable(const struct comparison *comparison)
{
	return comparison->compared_bytes < MAX_COMPARED_BYTES;
}

static void round_search(struct comparison *comparison)
{
	*reach_of(comparison, 0, 0) = comparison->start.before;
	for (int32_t edits = 1;; edits++) {
		const int32_t removals = paths_extend(comparison, edits);
		const struct position at = position_of(comparison, edits, removals);
		const bool has_arrived =
		        at.before == comparison->end.before && at.after == comparison->end.after;
		if (has_arrived || edits == MAX_EDITS_IN_ROUND || !is_affordable(comparison)) {
			path_mark(comparison, edits, removals);
			comparison->start = at;
			return;
		}
	}
}

static void edits_mark(struct comparison *comparison)
{
	struct position *start = &comparison->start;
	struct position *end = &comparison->end;
	*end = (struct position){comparison->before.count, comparison->after.count};
	*start = matches_pass(comparison, *start);
	while (end->before > start->before && end->after > start->after &&
	       lines_match(comparison, (struct position){end->before - 1, end->after - 1}))
		*end = (struct position){end->before - 1, end->after - 1};

	while (start->before < end->before && start->after < end->after && is_affordable(comparison))
		round_search(comparison);
	for (int32_t i = start->before; i < end->before; i++)
		comparison->before.is_edited[i] = true;
	for (int32_t i = start->after; i < end->after; i++)
		comparison->after.is_edited[i] = true;
}

static struct position edits_pass(const struct comparison *comparison, struct position at)
{
	while (comparison->before.is_edited[at.before])
		at.before++;
	while (comparison->after.is_edited[at.after])
		at.after++;
	return at;
}

/* How many lines that both texts have come next. */
static int32_t common_count(const struct comparison *comparison, struct position at)
{
	int32_t count = 0;
	while (at.before + count < comparison->before.count &&
	       !comparison->before.is_edited[at.before + count] &&
	       !comparison->after.is_edited[at.after + count])
		count++;
	return count;
}

static struct position position_after(struct position at, int32_t common)
{
	return (struct position){at.before + common, at.after + common};
}

static bool is_at_end(const struct comparison *comparison, struct position at)
{
	return at.before == comparison->before.count && at.after == comparison->after.count;
}

static void line_print(struct printer *printer, char sign, struct bytes line)
{
	printer_printf(printer, "%c", sign);
	printer_put_content(printer, line);
	if (line.data[line.length - 1] != '\n')
		printer_printf(printer, "\n\\ No newline at end of file\n");
}

static void range_print(struct printer *printer, char sign, int32_t start, int32_t end)
{
	if (end - start == 1)
		printer_printf(printer, " %c%d", sign, end);
	else
		printer_printf(printer, " %c%d,%d", sign, start + (end > start), end - start);
}

static void hunk_print(struct printer *printer, const struct comparison *comparison, struct position at,
                       struct position end)
{
	printer_printf(printer, "@@");
	range_print(printer, '-', at.before, end.before);
	range_print(printer, '+', at.after, end.after);
	printer_printf(printer, " @@\n");
	while ((at.before < end.before || at.after < end.after) && printer->error == 0) {
		if (comparison->before.is_edited[at.before]) {
			line_print(printer, '-', line_at(&comparison->before, at.before++));
		} else if (comparison->after.is_edited[at.after]) {
			line_print(printer, '+', line_at(&comparison->after, at.after++));
		} else {
			line_print(printer, ' ', line_at(&comparison->before, at.before));
			at = position_after(at, 1);
		}
	}
}

int hunks_print(struct printer *printer, struct bytes before, struct bytes after)
{
	OWNED(comparison) comparison = {0};
	TRY(lines_split(&comparison.before, before));
	TRY(lines_split(&comparison.after, after));
	const size_t most_edits = MIN(comparison.before.count + comparison.after.count, MAX_EDITS_IN_ROUND);
	comparison.reach =
	        memory_alloc_uninitialised((most_edits + 1) * (most_edits + 2) / 2 * sizeof(int32_t));
	if (!comparison.reach)
		return -ENOMEM;
	edits_mark(&comparison);

	struct position at = {0, 0};
	int32_t common = common_count(&comparison, at);
	while (!is_at_end(&comparison, position_after(at, common))) {
		const struct position start = position_after(at, MAX(common - CONTEXT_LINES, 0));
		do {
			at = edits_pass(&comparison, position_after(at, common));
			common = common_count(&comparison, at);
		} while (common <= 2 * CONTEXT_LINES && !is_at_end(&comparison, position_after(at, common)));
		hunk_print(printer, &comparison, start, position_after(at, MIN(common, CONTEXT_LINES)));
	}
	return 0;
}
