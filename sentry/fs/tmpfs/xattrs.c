#include "sentry/fs/tmpfs/xattrs.h"

#include <string.h>

#include "abi/fs.h"
#include "base/memory.h"

/* They are searched one by one, so an inode has only so many. */
#define MAX_XATTRS 1024

struct xattr {
	LIST_ENTRY(xattr) link;
	struct bytes value; /* follows the name */
	char name[];
};

/* Access control lists live under "system.", and nothing would enforce them. */
static int name_check(const char *name)
{
	static const char *const prefixes[] = {"user.", "trusted.", "security."};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const size_t length = strlen(prefixes[i]);
		if (strncmp(name, prefixes[i], length) == 0)
			return name[length] ? 0 : -EINVAL;
	}
	return -EOPNOTSUPP;
}

static struct xattr *xattr_find(struct xattrs *xattrs, const char *name)
{
	struct xattr *xattr;
	LIST_FOREACH (xattr, xattrs, link)
		if (strcmp(xattr->name, name) == 0)
			break;
	return xattr;
}

static size_t xattrs_count(struct xattrs *xattrs)
{
	size_t count = 0;
	struct xattr *xattr;
	LIST_FOREACH (xattr, xattrs, link)
		count++;
	return count;
}

static int xattr_add(struct xattrs *xattrs, const char *name, struct bytes value)
{
	const size_t name_size = strlen(name) + 1;
	struct xattr *xattr = memory_alloc(sizeof *xattr + name_size + value.length);
	if (!xattr)
		return -ENOSPC;
	memcpy(xattr->name, name, name_size);
	if (value.length)
		memcpy(xattr->name + name_size, value.data, value.length);
	xattr->value = (struct bytes){(const uint8_t *)xattr->name + name_size, value.length};
	LIST_INSERT_HEAD(xattrs, xattr, link);
	return 0;
}

void xattrs_cleanup(struct xattrs *xattrs)
{
	struct xattr *xattr, *next;
	LIST_FOREACH_SAFE (xattr, xattrs, link, next)
		memory_free(xattr);
	LIST_INIT(xattrs);
}

int xattrs_get(struct xattrs *xattrs, const char *name, struct text *value)
{
	TRY(name_check(name));
	const struct xattr *xattr = xattr_find(xattrs, name);
	if (!xattr)
		return -ENODATA;
	text_append(value, xattr->value);
	return text_status(value);
}

int xattrs_set(struct xattrs *xattrs, const char *name, const struct bytes *value, uint32_t flags)
{
	TRY(name_check(name));
	struct xattr *old = xattr_find(xattrs, name);
	if (old && (flags & LX_XATTR_CREATE))
		return -EEXIST;
	if (!old && (!value || (flags & LX_XATTR_REPLACE)))
		return -ENODATA;
	if (!old && xattrs_count(xattrs) >= MAX_XATTRS)
		return -ENOSPC;

	if (value)
		TRY(xattr_add(xattrs, name, *value));
	if (old) {
		LIST_REMOVE(old, link);
		memory_free(old);
	}
	return 0;
}

int xattrs_list(struct xattrs *xattrs, struct text *names)
{
	struct xattr *xattr;
	LIST_FOREACH (xattr, xattrs, link)
		text_append(names, (struct bytes){(const uint8_t *)xattr->name, strlen(xattr->name) + 1});
	return text_status(names);
}
