/* A fuzz target is this one function. libFuzzer drives it, or replay.c where the compiler has no libFuzzer.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns 0. A fault is a sanitizer's report or a failed CHECK. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
