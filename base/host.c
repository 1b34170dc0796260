#include "base/host.h"

#include <stdint.h>
#include <sys/mman.h>

#include "base/x86_64/syscall.h"

long host_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	return host_call6(number, a, b, c, d, e, f);
}

void host_close(int fd)
{
	if (fd >= 0)
		host_call(SYS_close, fd);
}

int host_fd_take(struct host_fd *fd)
{
	const int number = fd->number;
	fd->number = -1;
	return number;
}

void host_fd_cleanup(struct host_fd *fd)
{
	host_close(host_fd_take(fd));
}

int host_memfd_new(const char *name, size_t size_bytes)
{
	OWNED(host_fd) memfd = {TRY(host_call(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING))};
	TRY(host_call(SYS_ftruncate, memfd.number, size_bytes));
	return host_fd_take(&memfd);
}

void host_random(void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		const long got = host_call(SYS_getrandom, (uint8_t *)buffer + done, length - done, 0);
		CHECK(got > 0 || got == -EINTR);
		done += got > 0 ? got : 0;
	}
}
