#include "sentry/boot/place.h"

#include <string.h>

#include "sentry/kernel/task.h"
#include "sentry/security/cred.h"
#include "sentry/vfs/attributes.h"

/* As many as Linux follows in one walk. */
#define MAX_DANGLING_LINKS 40

static int owner_adjust(const struct task *task, const struct place_request *request, const struct path *made)
{
	const struct inode *parent = made->dentry->parent->inode;
	struct inode *inode = path_inode(made);
	const bool is_in_users_folder =
	        parent->attributes.user == request->user || (parent->attributes.mode & S_ISVTX);
	if (!is_in_users_folder || inode->attributes.user != task->cred->user.filesystem ||
	    inode->attributes.user == request->user)
		return 0;

	const struct attribute_change change = {
	        .mask = ATTRIBUTE_USER | ATTRIBUTE_GROUP, .user = request->user, .group = request->group};
	return inode->operations->set_attributes(inode, &change);
}

/* Fails with -EEXIST if the name is a link to something that is missing. */
static int name_find_or_make(struct task *task, const struct place_request *request, const char *name,
                             const struct inode_creation *creation, struct path *out)
{
	const int error = path_resolve(task, LX_AT_FDCWD, name, PLACE_WALK, out);
	if (error != -ENOENT)
		return error;
	TRY(path_create(task, LX_AT_FDCWD, name, creation, out));
	return owner_adjust(task, request, out);
}

/* Replaces the first `length` bytes of `name`, which are a link, with where that leads. */
static int link_expand(struct task *task, struct text *name, const char *link, size_t length)
{
	OWNED(path) path = {0};
	OWNED(text) target = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, link, LX_RESOLVE_NO_MAGICLINKS, &path));
	TRY(path_read_link(&path, &target));

	const int folder_length = text_string(&target)[0] == '/' ? 0 : strrchr(link, '/') + 1 - link;
	OWNED(text) former = *name;
	*name = (struct text){0};
	text_printf(name, "%.*s%s%s", folder_length, link, text_string(&target),
	            text_string(&former) + length);
	return text_status(name);
}

/* Fails with -EAGAIN once it has expanded a link in `name`. */
static int names_make(struct task *task, const struct place_request *request, struct text *name,
                      struct path *out)
{
	static const struct inode_creation folder = PLACE_FOLDER;
	char start[LX_PATH_MAX];
	if (name->length >= sizeof start)
		return -ENAMETOOLONG;

	const char *whole = text_string(name);
	for (const char *end = whole;;) {
		end += strspn(end, "/");
		end += strcspn(end, "/");
		const bool is_last = !end[strspn(end, "/")];
		*(char *)mempcpy(start, whole, end - whole) = '\0';

		OWNED(path) place = {0};
		const int error = name_find_or_make(task, request, start,
		                                    is_last ? &request->creation : &folder, &place);
		if (error == -EEXIST && !(is_last && S_ISLNK(request->creation.mode))) {
			TRY(link_expand(task, name, start, end - whole));
			return -EAGAIN;
		}
		TRY(error);
		if (is_last) {
			*out = path_take(&place);
			return 0;
		}
	}
}

int place_prepare(struct task *task, const struct place_request *request, struct path *out)
{
	if (request->name[0] != '/')
		return -EINVAL;
	OWNED(text) name = {0};
	text_printf(&name, "%s", request->name);
	TRY(text_status(&name));
	for (int links = 0; links <= MAX_DANGLING_LINKS; links++) {
		const int error = names_make(task, request, &name, out);
		if (error != -EAGAIN)
			return error;
	}
	return -ELOOP;
}
