/* What /proc/PID shows of the program that a task runs. A task that has no memory shows empty files. */
#include <string.h>

#include "base/math.h"
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"

/* More than execve accepts. PR_SET_MM can name longer ranges. */
#define MAX_STRINGS_BYTES (8 * MIB)

/* Appends what can be read of [start, end). */
static void range_print(struct mm *mm, uint64_t start, uint64_t end, struct text *out)
{
	uint8_t buffer[LX_PAGE_SIZE];
	while (start < end && out->length < MAX_STRINGS_BYTES && text_status(out) == 0) {
		const long length =
		        mm_copy_in(mm, buffer, GUEST_ADDR(start), MIN(end - start, sizeof buffer));
		if (length <= 0)
			return;
		text_append(out, (struct bytes){buffer, length});
		start += length;
	}
}

int proc_show_command_line(const struct synthetic_access *access, struct text *out)
{
	struct mm *mm = access->subject->mm;
	if (!mm)
		return 0;
	const struct mm_layout *layout = mm_layout(mm);
	range_print(mm, layout->arguments_start, layout->arguments_end, out);
	if (out->length == 0 || out->data[out->length - 1] == '\0')
		return 0;

	/*
	 * The program has written a title over its last NUL. It is one string, and may run on into the
	 * environment.
	 */
	if (layout->environment_start == layout->arguments_end)
		range_print(mm, layout->environment_start,
		            MIN(layout->environment_end, layout->environment_start + LX_PAGE_SIZE), out);
	out->length = MIN(out->length, strlen(out->data) + 1);
	return 0;
}

int proc_show_environment(const struct synthetic_access *access, struct text *out)
{
	struct mm *mm = access->subject->mm;
	if (mm)
		range_print(mm, mm_layout(mm)->environment_start, mm_layout(mm)->environment_end, out);
	return 0;
}

int proc_show_auxiliary_vector(const struct synthetic_access *access, struct text *out)
{
	if (access->subject->mm)
		text_append(out, mm_auxiliary_vector(access->subject->mm));
	return 0;
}

int proc_follow_executable(const struct synthetic_access *access, struct path *out)
{
	const struct file *file = access->subject->mm ? mm_executable(access->subject->mm) : NULL;
	if (!file)
		return -ENOENT;
	*out = path_ref(&file->path);
	return 0;
}
