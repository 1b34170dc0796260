#include "launcher/stage/content.h"

#include <linux/limits.h>
#include <string.h>
#include <unistd.h>

#include "base/math.h"
#include "launcher/stage/disk.h"

#define BLOCK_BYTES (64 * KIB)
#define ACL_NAME "system.posix_acl_access"

static uint8_t blocks[2][BLOCK_BYTES];

_Static_assert(BLOCK_BYTES >= XATTR_SIZE_MAX, "one also holds an attribute");
_Static_assert(BLOCK_BYTES >= XATTR_LIST_MAX, "the other holds their names");

/* The first offset from `offset` on that may hold data, or `size`. */
static int64_t data_find(int fd, int64_t offset, int64_t size)
{
	const int64_t found = host_call(SYS_lseek, fd, offset, SEEK_DATA);
	return found == -ENXIO ? size : MIN(size, MAX(found, offset));
}

int content_compare(int one, int other)
{
	const int64_t size = TRY(disk_size(one));
	if (size != TRY(disk_size(other)))
		return false;
	for (int64_t offset = 0; offset < size;) {
		const int64_t data = data_find(one, offset, size);
		const int64_t other_data = data_find(other, offset, size);
		offset = MIN(data, other_data);
		const long length = TRY(host_call(SYS_pread64, one, blocks[0], BLOCK_BYTES, offset));
		if (length != TRY(host_call(SYS_pread64, other, blocks[1], BLOCK_BYTES, offset)) ||
		    memcmp(blocks[0], blocks[1], length) != 0)
			return false;
		if (length == 0)
			break;
		offset += length;
	}
	return true;
}

static int xattr_copy(int from, int to, const char *name)
{
	const long length = host_call(SYS_fgetxattr, from, name, blocks[1], BLOCK_BYTES);
	if (length < 0)
		return 0;
	const int error = host_call(SYS_fsetxattr, to, name, blocks[1], length, 0);
	return error == -EOPNOTSUPP ? 0 : error;
}

static bool starts_with(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static int xattrs_copy(int from, int to)
{
	const char *names = (const char *)blocks[0];
	const long length = host_call(SYS_flistxattr, from, blocks[0], BLOCK_BYTES);
	for (long offset = 0; offset < length; offset += (long)strlen(names + offset) + 1)
		if (starts_with(names + offset, "user."))
			TRY(xattr_copy(from, to, names + offset));
	return 0;
}

int content_duplicate(int from, int to)
{
	const int64_t size = TRY(disk_size(from));
	int64_t end = 0;
	for (int64_t offset; end < size && (offset = data_find(from, end, size)) < size;) {
		const long length = TRY(host_call(SYS_pread64, from, blocks[0], BLOCK_BYTES, offset));
		if (length == 0)
			break;
		for (long done = 0; done < length;)
			done += TRY(
			        host_call(SYS_pwrite64, to, blocks[0] + done, length - done, offset + done));
		end = offset + length;
	}
	if (end != size)
		TRY(host_call(SYS_ftruncate, to, size));
	return xattrs_copy(from, to);
}

void content_duplicate_acl(int from, int to)
{
	IGNORE(xattr_copy(from, to, ACL_NAME));
}
