#include "launcher/state_folder.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/refuse.h"
#include "launcher/run/account.h"

int state_folder_find(struct string_pool *pool, const char *kind, const char **out)
{
	const char *state = getenv("XDG_STATE_HOME");
	if (!state || state[0] != '/') {
		const char *home = account_home_of_caller(pool);
		if (!home)
			return REFUSE("there is no home folder to keep %s in; set XDG_STATE_HOME", kind);
		state = string_pool_printf(pool, "%s/.local/state", home);
	}
	*out = string_pool_printf(pool, "%s/sentry/%s", state, kind);
	return pool->failed ? REFUSE("out of memory") : 0;
}

int state_folder_check(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return errno == ENOENT ? -ENOENT : REFUSE("cannot use %s: %s", path, error_text(-errno));
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)))
		return REFUSE("%s must be a folder of yours that no one else can enter (chmod 700); or set "
		              "XDG_STATE_HOME",
		              path);
	return 0;
}

int state_folder_make(const char *path)
{
	char start[PATH_MAX];
	if (strlen(path) >= sizeof start)
		return REFUSE("cannot make %s: %s", path, error_text(-ENAMETOOLONG));
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		*(char *)mempcpy(start, path, end - path) = '\0';
		if (access(start, F_OK) < 0 && mkdir(start, S_IRWXU) < 0 && errno != EEXIST)
			return REFUSE(
			        "cannot make %s: %s; set XDG_STATE_HOME to a folder that you can write to",
			        start, error_text(-errno));
	}
	return state_folder_check(path);
}
