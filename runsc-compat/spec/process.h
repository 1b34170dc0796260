/* The `process` of a config.json, or the file that `exec` is given. It is distrusted. */
#pragma once

#include "runsc-compat/spec/field.h"

#define CAPABILITY_NAME_COUNT 41

extern const char *const capability_names[CAPABILITY_NAME_COUNT];

struct process_spec {
	struct process_description description; /* its arrays belong to the document */
	bool has_terminal;
	uint32_t console_rows;
	uint32_t console_columns;
	bool oom_score_is_given;
};

MUST_CHECK int process_spec_read(const struct field *process, struct process_spec *out);

/* Whether it has the form NAME=VALUE. */
bool variable_is_valid(const char *variable);
/* Adds valid variables. Each takes the place of an earlier one of its name. Explains a failure. */
MUST_CHECK int environment_merge(struct document *document, struct string_list *environment,
                                 struct string_list more);

/* The number of "CAP_CHOWN" and the like, or -ENOENT. */
MUST_CHECK int capability_find(const char *name);
