/*
 * /proc/config.gz: which of Linux's optional features this kernel has, under the names that Linux gives them.
 */
#include "sentry/fs/proc/files.h"

static const char features[] = "CONFIG_64BIT=y\n"
                               "CONFIG_ADVISE_SYSCALLS=y\n"
                               "CONFIG_AIO=y\n"
                               "CONFIG_BINFMT_ELF=y\n"
                               "CONFIG_BINFMT_SCRIPT=y\n"
                               "CONFIG_CHECKPOINT_RESTORE=y\n"
                               "CONFIG_COREDUMP=y\n"
                               "CONFIG_CROSS_MEMORY_ATTACH=y\n"
                               "CONFIG_DNOTIFY=y\n"
                               "CONFIG_EPOLL=y\n"
                               "CONFIG_EVENTFD=y\n"
                               "CONFIG_FILE_LOCKING=y\n"
                               "CONFIG_FUSE_FS=y\n"
                               "CONFIG_FUTEX=y\n"
                               "CONFIG_FUTEX_PI=y\n"
                               "CONFIG_IKCONFIG=y\n"
                               "CONFIG_IKCONFIG_PROC=y\n"
                               "CONFIG_INET=y\n"
                               "CONFIG_INOTIFY_USER=y\n"
                               "CONFIG_IPC_NS=y\n"
                               "CONFIG_IPV6=y\n"
                               "CONFIG_KCMP=y\n"
                               "CONFIG_MEMBARRIER=y\n"
                               "CONFIG_MEMFD_CREATE=y\n"
                               "CONFIG_MMU=y\n"
                               "CONFIG_MULTIUSER=y\n"
                               "CONFIG_NAMESPACES=y\n"
                               "CONFIG_NET=y\n"
                               "CONFIG_NET_NS=y\n"
                               "CONFIG_PID_NS=y\n"
                               "CONFIG_POSIX_MQUEUE=y\n"
                               "CONFIG_POSIX_TIMERS=y\n"
                               "CONFIG_PROC_CHILDREN=y\n"
                               "CONFIG_PROC_FS=y\n"
                               "CONFIG_PROC_SYSCTL=y\n"
                               "CONFIG_SECCOMP=y\n"
                               "CONFIG_SECCOMP_FILTER=y\n"
                               "CONFIG_SHMEM=y\n"
                               "CONFIG_SIGNALFD=y\n"
                               "CONFIG_SMP=y\n"
                               "CONFIG_SYSFS=y\n"
                               "CONFIG_SYSVIPC=y\n"
                               "CONFIG_TIMERFD=y\n"
                               "CONFIG_TMPFS=y\n"
                               "CONFIG_TMPFS_XATTR=y\n"
                               "CONFIG_UNIX98_PTYS=y\n"
                               "CONFIG_UNIX=y\n"
                               "CONFIG_USER_NS=y\n"
                               "CONFIG_UTS_NS=y\n";

#define CRC32_POLYNOMIAL 0xedb88320U
#define GZIP_FRAME_BYTES 23

static uint32_t checksum_of(struct bytes bytes)
{
	uint32_t remainder = UINT32_MAX;
	for (size_t i = 0; i < bytes.length; i++) {
		remainder ^= bytes.data[i];
		for (int bit = 0; bit < 8; bit++)
			remainder = remainder >> 1 ^ (remainder & 1 ? CRC32_POLYNOMIAL : 0);
	}
	return ~remainder;
}

/* A gzip file of one block that is not compressed. */
int proc_show_config(const struct synthetic_access *access UNUSED, struct text *out)
{
	static const uint8_t header[] = {0x1f, 0x8b, 8 /* deflate */, 0, 0, 0, 0, 0, 0, 3 /* Unix */};
	const uint8_t last_stored_block = 1;
	const struct bytes content = bytes_of_string(features);

	uint8_t buffer[sizeof features + GZIP_FRAME_BYTES];
	struct writer writer = writer_over(buffer, sizeof buffer);
	writer_bytes(&writer, (struct bytes){header, sizeof header});
	writer_u8(&writer, last_stored_block);
	writer_u16(&writer, content.length);
	writer_u16(&writer, ~content.length);
	writer_bytes(&writer, content);
	writer_u32(&writer, checksum_of(content));
	writer_u32(&writer, content.length);

	struct bytes file;
	TRY(writer_finish(&writer, &file));
	text_append(out, file);
	return 0;
}
