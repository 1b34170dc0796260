#include "sentry/mm/span_tree.h"

#include "tests/unit/unit.h"

#define ADDRESSES 200
#define STEPS 20000

/* The same spans in a tree, and in an array that says who owns each address. */
struct model {
	struct span_tree tree;
	struct span spans[ADDRESSES]; /* by start */
	struct span *owners[ADDRESSES];
	uint64_t random_state;
};

static uint64_t random_below(struct model *model, uint64_t bound)
{
	model->random_state = model->random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (model->random_state >> 33) % bound;
}

static bool is_free(const struct model *model, uint64_t start, uint64_t end)
{
	while (start < end && !model->owners[start])
		start++;
	return start == end;
}

static void set_owner(struct model *model, const struct span *span, struct span *owner)
{
	for (uint64_t address = span->start; address < span->end; address++)
		model->owners[address] = owner;
}

static void change_something(struct model *model)
{
	const uint64_t start = random_below(model, ADDRESSES - 4);
	const uint64_t end = start + 1 + random_below(model, 4);
	struct span *span = model->owners[start];
	if (span) {
		set_owner(model, span, NULL);
		if (start + 1 == span->end) {
			span_remove(&model->tree, span);
			return;
		}
		span_resize(span, span->start, start + 1);
	} else if (is_free(model, start, end)) {
		span = &model->spans[start];
		*span = (struct span){.start = start, .end = end};
		span_insert(&model->tree, span);
	}
	if (span)
		set_owner(model, span, span);
}

static void check_gaps(struct model *model)
{
	const uint64_t low = random_below(model, ADDRESSES);
	const uint64_t high = low + random_below(model, ADDRESSES - low + 1);
	const uint64_t length = 1 + random_below(model, 8);
	uint64_t lowest = UINT64_MAX, highest = UINT64_MAX;
	for (uint64_t start = low; start + length <= high; start++) {
		if (!is_free(model, start, start + length))
			continue;
		highest = start;
		lowest = lowest < start ? lowest : start;
	}

	uint64_t found = UINT64_MAX;
	assert_int_equal(span_find_lowest_gap(&model->tree, low, high, length, &found), lowest != UINT64_MAX);
	assert_int_equal(found, lowest);
	assert_int_equal(span_find_highest_gap(&model->tree, low, high, length, &found),
	                 highest != UINT64_MAX);
	assert_int_equal(found, highest);
}

static void agrees_with_an_array(UNUSED void **state)
{
	static struct model model = {.tree.random_state = 12345};
	for (int step = 0; step < STEPS; step++) {
		check_gaps(&model);
		const uint64_t address = random_below(&model, ADDRESSES);
		uint64_t owned = address;
		while (owned < ADDRESSES && !model.owners[owned])
			owned++;
		assert_ptr_equal(span_after(&model.tree, address),
		                 owned < ADDRESSES ? model.owners[owned] : NULL);
		change_something(&model);
	}
}

static void stays_shallow_when_filled_in_order(UNUSED void **state)
{
	static struct span spans[30000];
	struct span_tree tree = {.random_state = 12345};
	for (uint64_t i = 0; i < 30000; i++) {
		spans[i] = (struct span){.start = i, .end = i + 1};
		span_insert(&tree, &spans[i]);
	}
	for (const struct span *span = tree.first; span; span = span->next) {
		int depth = 0;
		for (const struct span *above = span; above; above = above->parent)
			depth++;
		assert_in_range(depth, 1, 50);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(agrees_with_an_array),
	        cmocka_unit_test(stays_shallow_when_filled_in_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
