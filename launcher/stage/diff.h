/* The three forms of `sentry diff`, from a survey with its verdicts. Failures are explained on stderr. */
#pragma once

#include "launcher/stage/printer.h"
#include "launcher/stage/verdict.h"

enum diff_form {
	DIFF_SUMMARY,
	DIFF_PATCH,
	DIFF_JSON,
};

/* Does not explain a failure of the printer's. */
MUST_CHECK int diff_print(struct printer *printer, const char *name, enum diff_form form);

/* patch.c. `base_length` bytes of each path name the folder that the patch is for. */
MUST_CHECK int patch_print(struct printer *printer, const struct survey *survey, size_t base_length);
