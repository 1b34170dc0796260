#include "base/landlock.h"

#include <linux/landlock.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/host.h"

/* What the oldest headers that we build with lack. */
#define ACCESS_FS_ABI_1 ((1ULL << 13) - 1)
#define ACCESS_FS_REFER (1ULL << 13)
#define ACCESS_FS_TRUNCATE (1ULL << 14)
#define ACCESS_FS_IOCTL_DEV (1ULL << 15)
#define ACCESS_NET_BIND_AND_CONNECT 3ULL
#define SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS 3ULL

struct ruleset {
	uint64_t handled_access_fs;
	uint64_t handled_access_net;
	uint64_t scoped;
};

static struct ruleset ruleset_for_abi(int abi)
{
	return (struct ruleset){
	        .handled_access_fs = ACCESS_FS_ABI_1 | (abi >= 2 ? ACCESS_FS_REFER : 0) |
	                             (abi >= 3 ? ACCESS_FS_TRUNCATE : 0) |
	                             (abi >= 5 ? ACCESS_FS_IOCTL_DEV : 0),
	        .handled_access_net = abi >= 4 ? ACCESS_NET_BIND_AND_CONNECT : 0,
	        .scoped = abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0,
	};
}

static int grant_add(int ruleset_fd, uint64_t handled, struct landlock_grant grant)
{
	const uint64_t never = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
	                       LANDLOCK_ACCESS_FS_MAKE_BLOCK | ACCESS_FS_IOCTL_DEV;
	uint64_t access = grant.writable ? handled & ~never
	                                 : LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;

	struct stat status;
	TRY(host_call(SYS_fstat, grant.fd, &status));
	if (!S_ISDIR(status.st_mode))
		access &= LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_FS_TRUNCATE;

	const struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = grant.fd};
	return host_call(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static int confine(const struct landlock_grant *grants, size_t grant_count, bool keeps_tcp)
{
	TRY(host_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1));
	const int abi = host_call(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	if (abi <= 0)
		return -EOPNOTSUPP;

	struct ruleset ruleset = ruleset_for_abi(abi);
	if (keeps_tcp)
		ruleset.handled_access_net = 0;
	OWNED(host_fd) fd = {TRY(host_call(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0))};
	for (size_t i = 0; i < grant_count; i++)
		TRY(grant_add(fd.number, ruleset.handled_access_fs, grants[i]));
	TRY(host_call(SYS_landlock_restrict_self, fd.number, 0));
	return abi;
}

int landlock_confine(const struct landlock_grant *grants, size_t grant_count)
{
	return confine(grants, grant_count, false);
}

int landlock_confine_but_tcp(const struct landlock_grant *grants, size_t grant_count)
{
	return confine(grants, grant_count, true);
}
