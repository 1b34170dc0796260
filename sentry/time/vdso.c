#include "sentry/time/vdso.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/host.h"
#include "base/math.h"
#include "sentry/kernel/kernel.h"
#include "sentry/time/timekeeper.h"

/* From image/embed.S. */
extern const uint8_t vdso_image_start[] __attribute__((visibility("hidden")));
extern const uint8_t vdso_image_end[] __attribute__((visibility("hidden")));

static size_t image_bytes(void)
{
	return (uintptr_t)vdso_image_end - (uintptr_t)vdso_image_start;
}

uint64_t vdso_size_bytes(void)
{
	return VDSO_IMAGE_OFFSET + align_up(image_bytes(), LX_PAGE_SIZE);
}

int vdso_host_fd(void)
{
	return kernel.timekeeper->vdso_fd;
}

int vdso_create(struct timekeeper *keeper)
{
	OWNED(host_fd) file = {host_memfd_new("vdso", vdso_size_bytes())};
	TRY(file.number);
	const long written =
	        TRY(host_call(SYS_pwrite64, file.number, vdso_image_start, image_bytes(), VDSO_IMAGE_OFFSET));
	if ((size_t)written != image_bytes())
		return -ENOSPC;

	const long page = TRY(
	        host_call(SYS_mmap, NULL, LX_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file.number, 0));
	/* Every process maps the same pages, so none may change them but through the mapping above. */
	const long sealed = host_call(SYS_fcntl, file.number, F_ADD_SEALS,
	                              F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL);
	if (sealed < 0) {
		host_call(SYS_munmap, page, LX_PAGE_SIZE);
		return sealed;
	}
	keeper->page = (struct time_page *)page;
	keeper->vdso_fd = host_fd_take(&file);
	return 0;
}
