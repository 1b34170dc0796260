#include "sentry/loader/strings.h"

#include <string.h>

#include "base/containers.h"
#include "base/math.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"

/* Linux's limits: on one string, and the least and the most for all together. */
#define STRING_MAX_BYTES (128 * KIB)
#define BUDGET_MIN_BYTES (128 * KIB)
#define BUDGET_MAX_BYTES (6 * MIB)
#define POINTERS_PER_COPY 128

/* The last page that was copied in. Strings mostly lie side by side, so most need no copy of their own. */
struct page_window {
	bool filled;
	uint64_t address;
	uint8_t data[LX_PAGE_SIZE];
};

void string_list_cleanup(struct string_list *list)
{
	text_cleanup(&list->packed);
}

uint64_t strings_budget_bytes(const struct task *task)
{
	const uint64_t quarter_bytes = task_limit(task, LX_RLIMIT_STACK) / 4;
	return MAX(MIN(quarter_bytes, BUDGET_MAX_BYTES), BUDGET_MIN_BYTES);
}

/* Counts the string that was appended from `start` on. */
static int finish_string(struct string_list *list, size_t start, uint64_t *budget_bytes)
{
	TRY(text_status(&list->packed));
	const size_t size = list->packed.length - start;
	if (size > STRING_MAX_BYTES || size + sizeof(guest_addr) > *budget_bytes)
		return -E2BIG;
	*budget_bytes -= size + sizeof(guest_addr);
	list->count++;
	return 0;
}

int string_list_add(struct string_list *list, const char *string, uint64_t *budget_bytes)
{
	const size_t start = list->packed.length;
	text_append(&list->packed, (struct bytes){(const uint8_t *)string, strlen(string) + 1});
	return finish_string(list, start, budget_bytes);
}

static int append_from_workload(struct text *packed, struct task *task, struct page_window *window,
                                uint64_t address)
{
	for (size_t length = 0; length <= STRING_MAX_BYTES;) {
		const uint64_t page = align_down(address + length, LX_PAGE_SIZE);
		if (!window->filled || window->address != page) {
			TRY(copy_in(task, window->data, GUEST_ADDR(page), sizeof window->data));
			window->filled = true;
			window->address = page;
		}
		const size_t skipped = address + length - page;
		const uint8_t *start = window->data + skipped;
		const uint8_t *end = memchr(start, '\0', LX_PAGE_SIZE - skipped);
		const size_t piece = end ? (size_t)(end - start) + 1 : LX_PAGE_SIZE - skipped;
		text_append(packed, (struct bytes){start, piece});
		if (end)
			return 0;
		length += piece;
	}
	return -E2BIG;
}

int string_list_copy_in(struct string_list *list, struct task *task, guest_addr array_addr,
                        uint64_t *budget_bytes)
{
	if (array_addr.value == 0)
		return 0;
	struct page_window window = {0};
	for (;;) {
		uint64_t pointers[POINTERS_PER_COPY];
		const size_t count =
		        TRY(mm_copy_in(task->mm, pointers, array_addr, sizeof pointers)) / sizeof pointers[0];
		if (count == 0)
			return -EFAULT;
		for (size_t i = 0; i < count; i++) {
			if (pointers[i] == 0)
				return 0;
			const size_t start = list->packed.length;
			TRY(append_from_workload(&list->packed, task, &window, pointers[i]));
			TRY(finish_string(list, start, budget_bytes));
		}
		array_addr = GUEST_OFFSET(array_addr, count * sizeof pointers[0]);
	}
}

int string_list_replace_first(struct string_list *list, struct string_list *front)
{
	const size_t first_size = strlen(list->packed.data) + 1;
	text_append(&front->packed, (struct bytes){(const uint8_t *)list->packed.data + first_size,
	                                           list->packed.length - first_size});
	TRY(text_status(&front->packed));
	front->count += list->count - 1;

	const struct string_list replaced = *list;
	*list = *front;
	*front = replaced;
	return 0;
}
