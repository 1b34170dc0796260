#include "sentry/security/denied_programs.h"

#include <fnmatch.h>
#include <string.h>

#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/notice.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/file.h"

/* The audit log gets every denial, and stderr only this many. */
#define MAX_LINES 20

static const char *const *denied_globs;
static uint32_t denied_glob_count;

void denied_programs_set(const char *const *globs, uint32_t count)
{
	denied_globs = globs;
	denied_glob_count = count;
}

static void denial_announce(const char *path, const char *glob)
{
	static unsigned line_count;
	report_denial("exec", path, "--deny-exec");
	if (line_count == MAX_LINES)
		return;
	line_count++;
	notice_print("refused to execute %s, which matches --deny-exec %s%s", path, glob,
	             line_count == MAX_LINES ? "; further refusals are not shown" : "");
}

static int path_check(const struct text *text)
{
	TRY(text_status(text));
	const char *path = text_string(text);
	const char *slash = strrchr(path, '/');
	for (uint32_t i = 0; i < denied_glob_count; i++) {
		const bool is_for_name = slash && !strchr(denied_globs[i], '/');
		if (fnmatch(denied_globs[i], is_for_name ? slash + 1 : path, 0) == 0) {
			denial_announce(path, denied_globs[i]);
			return -EACCES;
		}
	}
	return 0;
}

int denied_programs_check(const struct task *task, const char *asked_path, const struct file *file)
{
	if (denied_glob_count == 0)
		return 0;

	OWNED(text) found = {0};
	if (file->path.dentry->unnamed)
		path_print(&found, &file->path, &task->fs->root);
	else
		path_print_name(&found, &file->path, &task->fs->root);
	TRY(path_check(&found));
	if (!asked_path[0])
		return 0;

	OWNED(text) asked = {0};
	if (asked_path[0] != '/') {
		if (!path_equal(&task->fs->working_directory, &task->fs->root))
			path_print_name(&asked, &task->fs->working_directory, &task->fs->root);
		text_printf(&asked, "/");
	}
	text_printf(&asked, "%s", asked_path + (strncmp(asked_path, "./", 2) == 0 ? 2 : 0));
	return path_check(&asked);
}
