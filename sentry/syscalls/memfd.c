/* memfd_create. */
#include "abi/memfd.h"

#include "base/log.h"
#include "sentry/fs/tmpfs/tmpfs.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

long sys_memfd_create(struct task *task, guest_addr name_addr, uint32_t flags)
{
	if (flags & LX_MFD_HUGETLB)
		LOG_UNSUPPORTED("memfd_create(MFD_HUGETLB)");
	if (flags & ~(LX_MFD_CLOEXEC | LX_MFD_ALLOW_SEALING | LX_MFD_NOEXEC_SEAL | LX_MFD_EXEC))
		return -EINVAL;
	if ((flags & LX_MFD_NOEXEC_SEAL) && (flags & LX_MFD_EXEC))
		return -EINVAL;

	char name[LX_MFD_NAME_MAX + 1];
	const long length = copy_in_string(task, name, name_addr, sizeof name);
	if (length < 0)
		return length == -ENAMETOOLONG ? -EINVAL : length;

	uint32_t mode = LX_S_IRWXUGO;
	uint32_t seals = flags & LX_MFD_ALLOW_SEALING ? 0 : LX_F_SEAL_SEAL;
	if (flags & LX_MFD_NOEXEC_SEAL) {
		mode &= ~LX_S_IXUGO;
		seals = LX_F_SEAL_EXEC;
	}
	OWNED(file) *file = NULL;
	TRY(tmpfs_new_memfd(task, name, mode, seals, &file));
	return fd_add(task, file, flags & LX_MFD_CLOEXEC);
}
