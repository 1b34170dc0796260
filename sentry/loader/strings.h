/* The arguments and the environment of a new program. Their number, lengths and addresses are distrusted. */
#pragma once

#include <stdint.h>

#include "abi/types.h"
#include "base/text.h"

struct task;

/* Strings end to end, each with its NUL. `OWNED(string_list) list = {0};` is empty. */
struct string_list {
	struct text packed;
	uint32_t count;
};

void string_list_cleanup(struct string_list *list);

/* How many bytes of strings and of pointers to them fit on the stack of a program that the task executes. */
uint64_t strings_budget_bytes(const struct task *task);

/* Each takes what it adds from `budget_bytes`, and fails with -E2BIG if that is not enough. */
MUST_CHECK int string_list_add(struct string_list *list, const char *string, uint64_t *budget_bytes);
/* From a NULL-terminated array of pointers. A null `array_addr` is an empty one. */
MUST_CHECK int string_list_copy_in(struct string_list *list, struct task *task, guest_addr array_addr,
                                   uint64_t *budget_bytes);

/* The first string, which is there, gives way to all those of `front`. */
MUST_CHECK int string_list_replace_first(struct string_list *list, struct string_list *front);
