/* The vDSO: a small shared object that reads the clocks without entering the kernel. */
#pragma once

#include <stdint.h>

/*
 * One sealed memfd: the parameter page, then the ELF image at VDSO_IMAGE_OFFSET, which AT_SYSINFO_EHDR points
 * to. Map it whole with one operation, private, readable and executable. The pages follow the Sentry's
 * updates until a process writes to them, which then misleads only itself.
 */
#define VDSO_IMAGE_OFFSET 4096ULL

int vdso_host_fd(void);
/* A multiple of the page size. */
uint64_t vdso_size_bytes(void);
