/* A stage's changes as a patch for `git apply`. Names and contents are distrusted. */
#include <string.h>
#include <strings.h>

#include "launcher/refuse.h"
#include "launcher/stage/binary_patch.h"
#include "launcher/stage/diff.h"
#include "launcher/stage/hunks.h"

#define GIT_MODE_PLAIN (S_IFREG | 0644)
#define GIT_MODE_EXECUTABLE (S_IFREG | 0755)

/* One side of a file. */
struct blob {
	uint32_t git_mode; /* 0 if there is none */
	struct host_fd file;
	struct disk_bytes bytes; /* unless it is too large */
	bool is_binary;
	char target[PATH_MAX];
};

static void blob_cleanup(struct blob *blob)
{
	host_fd_cleanup(&blob->file);
	disk_bytes_cleanup(&blob->bytes);
}

static struct bytes blob_text(const struct blob *blob)
{
	return blob->bytes.data ? (struct bytes){blob->bytes.data, blob->bytes.length}
	                        : bytes_of_string(blob->target);
}

static uint32_t git_mode_of(uint32_t mode)
{
	if (S_ISREG(mode))
		return mode & S_IXUSR ? GIT_MODE_EXECUTABLE : GIT_MODE_PLAIN;
	return S_ISLNK(mode) ? S_IFLNK : 0;
}

static int blob_load(struct blob *blob, const struct survey *survey, const struct change *change,
                     bool is_staged)
{
	const struct store *store = survey->store;
	blob->git_mode = git_mode_of(is_staged ? change->staged.st_mode : change->host.st_mode);
	if (S_ISLNK(blob->git_mode))
		return survey_read_link(is_staged ? store->layer.number : store->host.number, change,
		                        blob->target);
	if (!blob->git_mode)
		return 0;
	blob->file.number =
	        TRY(is_staged ? survey_open_staged(survey, change) : survey_open_host(survey, change));
	const int error = disk_read_all(blob->file.number, HUNKS_MAX_TEXT_BYTES, &blob->bytes);
	blob->is_binary = error < 0 || memchr(blob->bytes.data, '\0', blob->bytes.length);
	return error == -EFBIG ? 0 : error;
}

static bool is_plain_in_name(unsigned char character)
{
	return character > ' ' && character <= '~' && character != '"' && character != '\\';
}

static void name_print(struct printer *printer, const char *prefix, const char *path)
{
	bool is_plain = true;
	for (const char *at = path; *at; at++)
		is_plain &= is_plain_in_name(*at);
	printer_printf(printer, "%s%s", is_plain ? "" : "\"", prefix);
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		if (is_plain_in_name(*at) || *at == ' ')
			printer_printf(printer, "%c", *at);
		else
			printer_printf(printer, "\\%03o", *at);
	printer_printf(printer, "%s", is_plain ? "" : "\"");
}

static void side_name_print(struct printer *printer, const char *prefix, const char *path,
                            const struct blob *blob)
{
	if (blob->git_mode)
		name_print(printer, prefix, path);
	else
		printer_printf(printer, "/dev/null");
}

static void header_print(struct printer *printer, const char *path, uint32_t before, uint32_t after)
{
	printer_printf(printer, "diff --git ");
	name_print(printer, "a/", path);
	printer_printf(printer, " ");
	name_print(printer, "b/", path);
	if (!before || !after)
		printer_printf(printer, "\n%s file mode %06o\n", before ? "deleted" : "new", before | after);
	else if (before != after)
		printer_printf(printer, "\nold mode %06o\nnew mode %06o\n", before, after);
	else
		printer_printf(printer, "\n");
}

static int binary_print(struct printer *printer, const struct blob *before, const struct blob *after)
{
	if (printer->is_for_reading) {
		printer_printf(printer, "Binary files differ\n");
		return 0;
	}
	char before_name[OBJECT_NAME_BYTES];
	char after_name[OBJECT_NAME_BYTES];
	TRY(binary_patch_name_object(before->file.number, before_name));
	TRY(binary_patch_name_object(after->file.number, after_name));
	printer_printf(printer, "index %s..%s\nGIT binary patch\n", before_name, after_name);
	TRY(binary_patch_print_literal(printer, after->file.number));
	return binary_patch_print_literal(printer, before->file.number);
}

static int blobs_print(struct printer *printer, const char *path, const struct blob *before,
                       const struct blob *after)
{
	const struct bytes old_text = blob_text(before);
	const struct bytes new_text = blob_text(after);
	const bool is_too_large =
	        (before->is_binary && !before->bytes.data) || (after->is_binary && !after->bytes.data);
	const bool is_same = !is_too_large && old_text.length == new_text.length &&
	                     memcmp(old_text.data, new_text.data, old_text.length) == 0;
	if (is_same && before->git_mode == after->git_mode)
		return 0;
	header_print(printer, path, before->git_mode, after->git_mode);
	if (is_same)
		return 0;
	if (before->is_binary || after->is_binary)
		return binary_print(printer, before, after);

	printer_printf(printer, "--- ");
	side_name_print(printer, "a/", path, before);
	printer_printf(printer, "\n+++ ");
	side_name_print(printer, "b/", path, after);
	printer_printf(printer, "\n");
	return hunks_print(printer, old_text, new_text);
}

static int change_print(struct printer *printer, const struct survey *survey, const struct change *change,
                        const char *path)
{
	static const struct blob nothing = {.file = {-1}};
	OWNED(blob) before = nothing;
	OWNED(blob) after = nothing;
	TRY(blob_load(&before, survey, change, false));
	TRY(blob_load(&after, survey, change, true));
	if (change->kind != CHANGE_RETYPED)
		return blobs_print(printer, path, &before, &after);
	TRY(blobs_print(printer, path, &before, &nothing));
	return blobs_print(printer, path, &nothing, &after);
}

/* git apply refuses a whole patch that has such a path. */
static bool is_in_git_folder(const char *path)
{
	const size_t length = strlen("/.git");
	for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
		if (strncasecmp(slash, "/.git", length) == 0 &&
		    (slash[length] == '/' || slash[length] == '\0'))
			return true;
	return false;
}

/* A running workload has removed or replaced the file since the survey. Nothing of it was printed. */
static bool is_overtaken(const struct survey *survey, int error)
{
	return survey->store->record.phase == STAGE_RUNNING &&
	       (disk_error_is_absence(error) || error == -EINVAL);
}

int patch_print(struct printer *printer, const struct survey *survey, size_t base_length)
{
	size_t left_out = 0;
	for (size_t i = 0; i < survey->count && printer->error == 0; i++) {
		const struct change *change = survey->changes[i];
		const bool has_blob =
		        git_mode_of(change->host.st_mode) || git_mode_of(change->staged.st_mode);
		if (!change_shows(change) || !has_blob || !change->path[base_length])
			continue;
		if (change->fault || is_in_git_folder(change->path + base_length)) {
			left_out++;
			continue;
		}
		const int error = change_print(printer, survey, change, change->path + base_length + 1);
		if (error < 0 && !is_overtaken(survey, error))
			return REFUSE("cannot compare %s: %s", change->path, error_text(error));
	}
	if (left_out && !printer->text)
		log_line("the patch leaves out %zu of the files, which are protected or in .git; sentry diff "
		         "%s lists them",
		         left_out, survey->store->name);
	return 0;
}
