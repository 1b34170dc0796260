/* The lengths of x86-64 instructions. The bytes are distrusted. */
#pragma once

#include "base/bytes.h"

#define INSTRUCTION_MAX_BYTES 15

/*
 * The length of the instruction that `code` starts with. -EILSEQ if no processor runs it, and -ENOTSUP if it
 * is cut short or uses an encoding that is not known here.
 */
int instruction_length(struct bytes code);
