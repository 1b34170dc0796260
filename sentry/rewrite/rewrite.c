#include "sentry/rewrite/rewrite.h"

#include <string.h>

#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/mm/copy.h"
#include "sentry/rewrite/x86_64/patch.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/inode.h"
#include "syscall-table/handlers.h"

/* A patch costs about as much as this many signals. */
#define CALLS_BEFORE_PATCH 48
#define COUNTER_BITS 6
#define MAX_PATCHES 128
#define MAX_WITHDRAWALS 4
#define CODE_PROTECTION (LX_PROT_READ | LX_PROT_EXEC)

struct rewrites {
	/*
	 * A cache by site. A count that has reached CALLS_BEFORE_PATCH stays, and marks a site that was
	 * tried.
	 */
	struct counter {
		uint64_t site;
		uint32_t calls;
	} counters[1 << COUNTER_BITS];

	struct patch *patches;
	uint32_t patch_count;
	uint32_t withdrawals;
	bool is_editing; /* so mm's calls of rewrite_withdraw are our own doing */
};

bool rewriting_enabled = true;

void rewrites_free(struct rewrites *rewrites)
{
	if (rewrites)
		memory_free(rewrites->patches);
	memory_free(rewrites);
}

int rewrites_copy(const struct rewrites *rewrites, struct rewrites **out)
{
	if (!rewrites || !rewrites->patch_count) {
		*out = NULL;
		return 0;
	}
	SCOPED struct patch *patches = memory_array(rewrites->patch_count, sizeof *patches);
	struct rewrites *copy = patches ? memory_new(struct rewrites) : NULL;
	if (!copy)
		return -ENOMEM;
	*copy = *rewrites;
	copy->patches = memcpy(TAKE(patches), rewrites->patches, rewrites->patch_count * sizeof *patches);
	*out = copy;
	return 0;
}

static struct range page_around(uint64_t address)
{
	const uint64_t start = align_down(address, LX_PAGE_SIZE);
	return (struct range){start, start + LX_PAGE_SIZE};
}

static int page_protect(const struct mm_editor *editor, uint64_t address, uint32_t protection)
{
	return platform_protect(editor->thread, range_for_platform(page_around(address)), protection);
}

/* No thread is running. A patch lies within one page, so it goes in whole or not at all. */
static int edits_write(const struct mm_editor *editor, const struct patch *patch, bool undo)
{
	TRY(page_protect(editor, patch->site, CODE_PROTECTION | LX_PROT_WRITE));
	long result = 0;
	for (const struct edit *edit = patch->edits; edit < patch->edits + PATCH_MAX_EDITS && result >= 0;
	     edit++)
		result = mm_copy_out(editor->mm, GUEST_ADDR(edit->address), undo ? edit->before : edit->after,
		                     edit->length);
	TRY(page_protect(editor, patch->site, CODE_PROTECTION));
	return result < 0 ? -EFAULT : 0;
}

/* Each thread that the hold stops steps back out of its patch before the holder runs on. */
static void patches_withdraw(const struct mm_editor *editor)
{
	struct rewrites *rewrites = editor->mm->rewrites;
	/* A thread that will not stop is hostile, and gets what it gets. */
	platform_space_hold(editor->mm->space);
	for (uint32_t i = rewrites->patch_count; i > 0; i--)
		IGNORE(edits_write(editor, &rewrites->patches[i - 1], true));
	platform_space_release(editor->mm->space);
	rewrites->patch_count = 0;
	rewrites->withdrawals++;
	memset(rewrites->counters, 0, sizeof rewrites->counters);
}

static bool page_is_in(uint64_t address, struct range range)
{
	const struct range page = page_around(address);
	return page.start < range.end && range.start < page.end;
}

void rewrite_withdraw(const struct mm_editor *editor, struct range range)
{
	const struct rewrites *rewrites = editor->mm->rewrites;
	if (!rewrites || rewrites->is_editing)
		return;
	for (uint32_t i = 0; i < rewrites->patch_count; i++) {
		const struct patch *patch = &rewrites->patches[i];
		if (page_is_in(patch->site, range) || page_is_in(patch->trampoline, range)) {
			patches_withdraw(editor);
			return;
		}
	}
}

static bool is_in_reach(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) < TRAMPOLINE_REACH_BYTES;
}

/* Below the site, where neither a heap nor a stack is going to grow. */
static int trampoline_page_find(const struct mm *mm, uint64_t site, struct range *out)
{
	for (const struct region *above = region_at(mm, site); above; above = region_previous(above)) {
		const struct range page = page_around(above->span.start - LX_PAGE_SIZE);
		if (page.start < MM_LOWEST_ADDRESS || !is_in_reach(page.start, site) ||
		    region_has(above, REGION_GROWS_DOWN))
			break;
		if (range_is_free(mm, page)) {
			*out = page;
			return 0;
		}
	}
	return -ENOMEM;
}

/* The place after the last trampoline in a page that is within reach, or else the start of a new page. */
static long trampoline_place(const struct mm_editor *editor, uint64_t site)
{
	struct rewrites *rewrites = editor->mm->rewrites;
	_Static_assert(MAX_PATCHES * TRAMPOLINE_BYTES <= LX_PAGE_SIZE, "a page never fills");
	for (uint32_t i = rewrites->patch_count; i > 0; i--) {
		const uint64_t page = page_around(rewrites->patches[i - 1].trampoline).start;
		if (is_in_reach(page, site))
			return page + rewrites->patch_count * TRAMPOLINE_BYTES;
	}

	struct range page;
	TRY(trampoline_page_find(editor->mm, site, &page));
	const struct region_attributes attributes = {
	        .protection = CODE_PROTECTION,
	        .max_protection = CODE_PROTECTION | LX_PROT_WRITE,
	        .name = "[trampolines]",
	};
	TRY(mm_map(editor, page, &attributes));
	return page.start + rewrites->patch_count * TRAMPOLINE_BYTES;
}

static int patch_apply(const struct mm_editor *editor, struct patch *patch)
{
	uint8_t code[TRAMPOLINE_BYTES];
	patch_aim(patch, TRY(trampoline_place(editor, patch->site)), platform_direct_entry(), code);
	TRY(page_protect(editor, patch->trampoline, CODE_PROTECTION | LX_PROT_WRITE));
	const long written = mm_copy_out(editor->mm, GUEST_ADDR(patch->trampoline), code, sizeof code);
	TRY(page_protect(editor, patch->trampoline, CODE_PROTECTION));
	TRY(written);

	platform_space_use_direct_entry(editor->mm->space);
	const int result =
	        platform_space_hold(editor->mm->space) ? edits_write(editor, patch, false) : -EBUSY;
	platform_space_release(editor->mm->space);
	return result;
}

/* A patched page is a private copy, which would no longer show what is written to the file. */
static bool is_settled_code(const struct region *region)
{
	const struct file *file = region->attributes.file;
	return file && !file->writable && file->inode->writers <= 0 &&
	       region->attributes.protection == CODE_PROTECTION &&
	       !region_has(region, REGION_SHARED | REGION_SEALED);
}

static int site_rewrite(struct task *task, uint64_t site, uint32_t number)
{
	struct mm *mm = task->mm;
	struct rewrites *rewrites = mm->rewrites;
	FIBER_MUTEX_HOLD(&mm->mutex);
	const struct region *region = region_at(mm, site);
	if (!region || !is_settled_code(region) || rewrites->patch_count == MAX_PATCHES)
		return -ENOTSUP;

	uint8_t code[LX_PAGE_SIZE];
	const uint64_t page = page_around(site).start;
	struct patch patch;
	TRY(copy_in(task, code, GUEST_ADDR(page), sizeof code));
	TRY(patch_plan((struct bytes){code, sizeof code}, page, site, number, &patch));
	struct patch *patches = memory_resize(rewrites->patches, (rewrites->patch_count + 1) * sizeof patch);
	if (!patches)
		return -ENOMEM;
	rewrites->patches = patches;

	const struct mm_editor editor = mm_editor_of(task);
	rewrites->is_editing = true;
	const int result = patch_apply(&editor, &patch);
	rewrites->is_editing = false;
	if (result == 0)
		rewrites->patches[rewrites->patch_count++] = patch;
	return result;
}

static void site_count(struct task *task, uint64_t site, int32_t number)
{
	struct mm *mm = task->mm;
	if (!mm->rewrites)
		mm->rewrites = memory_new(struct rewrites);
	if (!mm->rewrites || mm->rewrites->withdrawals >= MAX_WITHDRAWALS)
		return;
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	struct counter *counter = &mm->rewrites->counters[site * golden_ratio >> (64 - COUNTER_BITS)];
	if (counter->site != site)
		*counter = (struct counter){.site = site};
	if (counter->calls < CALLS_BEFORE_PATCH && ++counter->calls == CALLS_BEFORE_PATCH)
		IGNORE(site_rewrite(task, site, number));
}

void rewrite_review(struct task *task, uint64_t syscall_end, int32_t number)
{
	if (!rewriting_enabled || task->killed || !platform_direct_entry())
		return;
	const struct rewrites *rewrites = task->mm->rewrites;
	for (uint32_t i = 0; !syscall_end && rewrites && i < rewrites->patch_count; i++)
		if (patch_step_back(&rewrites->patches[i], &task->registers))
			break;

	if (task->tracee || registers_stepping(&task->registers)) {
		if (!rewrites || !rewrites->patch_count)
			return;
		FIBER_MUTEX_HOLD(&task->mm->mutex);
		const struct mm_editor editor = mm_editor_of(task);
		patches_withdraw(&editor);
	} else if (syscall_end && number != LX_SYS_rt_sigreturn) {
		/* Unwinders know a signal frame by the bytes of its return code. */
		site_count(task, syscall_end - SYSCALL_BYTES, number);
	}
}
