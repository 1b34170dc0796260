/* Finding a place in a container's root, or making it. The root's symbolic links are distrusted. */
#pragma once

#include "sentry/vfs/path.h"

#define PLACE_FOLDER                                                                                         \
	{                                                                                                    \
		.mode = S_IFDIR | 0755                                                                       \
	}
#define PLACE_FILE                                                                                           \
	{                                                                                                    \
		.mode = S_IFREG | 0644                                                                       \
	}

/* Links are followed within the task's root. Those of /proc, which can lead to another root, are refused. */
#define PLACE_WALK (WALK_FOLLOW | LX_RESOLVE_NO_MAGICLINKS)

struct place_request {
	const char *name; /* absolute */
	struct inode_creation creation;
	/* Unless it is 0, this user gets what is made in a folder of the user's, or in one like /tmp. */
	user_id user;
	group_id group;
};

/* Blocks. Makes it if it is missing, with the folders that lead to it, and what a link on the way lacks. */
MUST_CHECK int place_prepare(struct task *task, const struct place_request *request, struct path *out);
