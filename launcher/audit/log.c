#include "launcher/audit/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/audit.h"
#include "launcher/audit/report.h"
#include "launcher/refuse.h"
#include "launcher/usage.h"

#define SYNOPSIS "use 'sentry log [--all | --policy] FILE'"
/* Each writer may have left half a record before it. */
#define MAX_LINE_BYTES (4 * AUDIT_MAX_RECORD_BYTES)

struct log_request {
	const char *path;
	bool wants_policy;
	bool wants_all;
	bool wants_help;
};

static int words_read(char **words, struct log_request *request)
{
	for (bool takes_options = true; *words; words++) {
		const char *word = *words;
		const bool is_option = takes_options && word[0] == '-' && word[1];
		if (is_option && strncmp(word, "--policy=", strlen("--policy=")) == 0 && !request->path)
			*request = (struct log_request){word + strlen("--policy="), .wants_policy = true};
		else if (is_option && strcmp(word, "--policy") == 0)
			request->wants_policy = true;
		else if (is_option && strcmp(word, "--all") == 0)
			request->wants_all = true;
		else if (is_option && usage_is_asked_for(word))
			request->wants_help = true;
		else if (is_option && strcmp(word, "--") == 0)
			takes_options = false;
		else if (is_option || request->path)
			return REFUSE("unexpected argument '%s'; " SYNOPSIS, word);
		else
			request->path = word;
	}
	return request->path || request->wants_help ? 0 : REFUSE("no audit log given; " SYNOPSIS);
}

/* Returns the length, which is 0 at the end. A line that is too long comes in pieces. */
static size_t line_read(FILE *file, uint8_t *line)
{
	size_t length = 0;
	for (int byte = 0; byte != '\n' && length < MAX_LINE_BYTES && (byte = getc_unlocked(file)) != EOF;)
		line[length++] = byte;
	return length;
}

static int lines_add(FILE *file, struct digest *digest)
{
	static uint8_t line[MAX_LINE_BYTES];
	for (size_t length; (length = line_read(file, line));)
		TRY(digest_add_line(digest, (struct bytes){line, length}));
	return ferror(file) ? -errno : 0;
}

static int digest_load(const char *path, struct digest *digest)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	const int error = file ? lines_add(file, digest) : -errno;
	if (file)
		fclose(file);
	if (error == -EPROTONOSUPPORT)
		return REFUSE("%s:%" PRIu64 ": the audit log has version %" PRId64
		              ", and this sentry reads version %d; use a newer sentry",
		              path, digest->line_count, digest->newer_version, AUDIT_VERSION);
	if (error < 0)
		return REFUSE("cannot read %s: %s", path, error_text(error));
	if (!digest->record_count)
		return REFUSE("%s holds no audit record; give a file written by 'sentry run --audit FILE'",
		              path);
	if (digest->damaged_count)
		log_line("%s:%" PRIu64 ": this line is damaged; %" PRIu64 " such records are left out", path,
		         digest->first_damaged_line, digest->damaged_count);
	return 0;
}

static int policy_print(const struct digest *digest)
{
	OWNED(text) policy = {0};
	TRY(smallest_policy_write(digest, &policy));
	fputs(text_string(&policy), stdout);
	return 0;
}

static int report_print(const struct log_request *request)
{
	OWNED(digest) digest = {0};
	TRY(digest_load(request->path, &digest));
	if ((request->wants_policy ? policy_print(&digest)
	                           : summary_print(&digest, request->wants_all, stdout)) < 0)
		return REFUSE("the report on %s is too large; split the log by its \"run\" field",
		              request->path);
	return 0;
}

int log_main(char **words)
{
	struct log_request request = {0};
	if (words_read(words, &request) < 0)
		return EXIT_OWN_FAILURE;
	if (request.wants_help)
		return usage_print();
	return report_print(&request) < 0 ? EXIT_OWN_FAILURE : 0;
}
