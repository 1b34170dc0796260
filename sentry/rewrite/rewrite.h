/*
 * Rewriting hot call sites, so that they reach the Sentry by platform_direct_entry and not by a signal. It is
 * only an optimisation, and the wall does not rest on it. Only private, read-only mappings of files that
 * are not open for writing are rewritten, so never generated code. All of an address space's patches are
 * taken back before it is traced or stepped, and before a patched page is unmapped, moved or given another
 * protection.
 */
#pragma once

#include <stdbool.h>

#include "sentry/mm/map.h"

/* What one address space has seen and patched. */
struct rewrites;

/* False with --no-rewrite. */
extern bool rewriting_enabled;

/*
 * Blocks. For the run loop, after every trap has been served. `syscall_end` is 0 if the trap was no syscall.
 */
void rewrite_review(struct task *task, uint64_t syscall_end, int32_t number);

/* Blocks. For mm, which holds its mutex, before it changes what is mapped in the range. */
void rewrite_withdraw(const struct mm_editor *editor, struct range range);

/* For a copy of the address space. Either may be NULL, for nothing seen yet. */
MUST_CHECK int rewrites_copy(const struct rewrites *rewrites, struct rewrites **out);
void rewrites_free(struct rewrites *rewrites);
