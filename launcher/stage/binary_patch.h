/* The parts of git's binary patches. A file may be huge, and is read in pieces. One that changes fails with
 * -ESTALE. */
#pragma once

#include "launcher/stage/printer.h"

#define OBJECT_NAME_BYTES 41

/* In each, a negative `fd` stands for no file. */

/* The name that git gives the file's content, with its NUL. */
MUST_CHECK int binary_patch_name_object(int fd, char name[OBJECT_NAME_BYTES]);
/* Prints the whole content as a "literal" hunk. */
MUST_CHECK int binary_patch_print_literal(struct printer *printer, int fd);
