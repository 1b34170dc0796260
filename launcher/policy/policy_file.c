#include "launcher/policy/policy_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/text.h"
#include "launcher/paths.h"
#include "launcher/policy/policy.h"

#define READ_BYTES 16384

int policy_file_check_place(const struct option_use *policy, const struct workspace *workspace)
{
	struct workspace writable = *workspace;
	writable.count = workspace->writable_count;
	struct path_route route;
	const int error = workspace_route(&writable, policy->pool, policy->value, &route);
	if (error < 0)
		return OPTION_REFUSE(policy, "%s; give a path that you can reach", error_text(error));

	const char *folder = workspace_folder_holding(&writable, route.link ? route.link : route.end);
	if (folder)
		return OPTION_REFUSE(policy,
		                     "it %s in the writable mount %s, whose contents are not trusted; "
		                     "keep it elsewhere, or add --trust-policy",
		                     route.link ? "is reached through a link" : "lies", folder);
	return 0;
}

/* Returns whether it is a regular file. */
static int contents_read(const char *path, struct text *contents)
{
	OWNED(host_fd) file = {TRY(host_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY))};
	struct stat status;
	TRY(host_call(SYS_fstat, file.number, &status));

	while (contents->length <= POLICY_MAX_BYTES) {
		uint8_t buffer[READ_BYTES];
		const size_t length = TRY(host_call(SYS_read, file.number, buffer, sizeof buffer));
		if (length == 0)
			return S_ISREG(status.st_mode);
		text_append(contents, (struct bytes){buffer, length});
		TRY(text_status(contents));
	}
	return -EFBIG;
}

int policy_file_read(const struct option_use *policy, struct option_uses *uses, const char **resolved)
{
	OWNED(text) contents = {0};
	const int is_regular = contents_read(policy->value, &contents);
	if (is_regular == -EFBIG)
		return OPTION_REFUSE(policy, "a policy may have at most %d bytes", POLICY_MAX_BYTES);
	if (is_regular < 0)
		return OPTION_REFUSE(policy, "cannot read it: %s", error_text(is_regular));

	/* A file that has no name any more, as a shell's here-document, needs no protection. */
	if (is_regular)
		IGNORE(path_resolve_on_host(policy->pool, policy->value, resolved));
	const struct bytes bytes = {(const uint8_t *)text_string(&contents), contents.length};
	return policy_parse(policy->value, bytes, policy->pool, uses);
}
