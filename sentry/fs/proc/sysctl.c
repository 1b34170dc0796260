/* /proc/sys. A file can be written only if the kernel heeds it; the others report what always holds. */
#include <inttypes.h>
#include <string.h>

#include "base/host.h"
#include "base/math.h"
#include "sentry/fs/dev/memory_devices.h"
#include "sentry/fs/devpts/devpts.h"
#include "sentry/fs/inotify/inotify.h"
#include "sentry/fs/proc/files.h"
#include "sentry/ipc/namespace.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/mm.h"
#include "sentry/namespace/uts.h"
#include "sentry/net/message.h"
#include "sentry/net/namespace.h"
#include "sentry/security/cred.h"
#include "sentry/security/user_namespace.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"

#define TUNABLE_MAX_NUMBERS 4
#define UUID_BYTES 16
#define MAX_PORT 65535
/* The most identifiers of one kind that System V IPC can number. */
#define IPC_MAX_IDENTIFIERS 32768

/* Consecutive numbers in a struct of the kernel's. */
struct tunable {
	void *(*holder)(struct task *caller);
	size_t offset;
	size_t width; /* 8 for unsigned numbers, or 4 for any that fit int32_t */
	size_t count;
	int64_t lowest;
	uint64_t highest;
};

static void *of_kernel(struct task *caller UNUSED)
{
	return &kernel;
}

static void *of_ipc_limits(struct task *caller)
{
	return ipc_namespace_limits(caller->namespaces->ipc);
}

static void *of_net_tunables(struct task *caller)
{
	return &caller->namespaces->net->tunables;
}

static void *of_inotify_limits(struct task *caller UNUSED)
{
	return inotify_limits();
}

static void *of_pid_namespace(struct task *caller)
{
	return task_pid_namespace(caller);
}

static void *tunable_field(const struct synthetic_access *access, size_t index)
{
	const struct tunable *tunable = access->node->entry->detail;
	return (char *)tunable->holder(access->caller) + tunable->offset + index * tunable->width;
}

/* A setting of one of the caller's namespaces belongs to the user namespace that owns that one. */
static const struct user_namespace *tunable_owner(const struct synthetic_access *access)
{
	const struct tunable *tunable = access->node->entry->detail;
	if (!access->caller || !access->caller->namespaces)
		return kernel.users;
	if (tunable->holder == of_ipc_limits)
		return task_namespace(access->caller, NAMESPACE_IPC)->owner;
	if (tunable->holder == of_net_tunables)
		return task_namespace(access->caller, NAMESPACE_NET)->owner;
	if (tunable->holder == of_pid_namespace)
		return task_namespace(access->caller, NAMESPACE_PID)->owner;
	return kernel.users;
}

static uint32_t root_of(const struct user_namespace *namespace, enum id_kind kind)
{
	const uint32_t id = id_to_kernel(namespace, kind, 0);
	return id == ID_INVALID ? 0 : id;
}

static void tunable_update(const struct synthetic_access *access, struct inode_attributes *attributes)
{
	attributes->user = root_of(tunable_owner(access), ID_USER);
	attributes->group = root_of(tunable_owner(access), ID_GROUP);
}

/* The writer's namespaces need not be those in which the file was opened. */
static bool opener_may_store(const struct synthetic_access *access)
{
	const struct user_namespace *owner = tunable_owner(access);
	return access->opener->user.filesystem == root_of(owner, ID_USER) ||
	       cred_capable_in(access->opener, owner, LX_CAP_DAC_OVERRIDE);
}

static int tunable_show(const struct synthetic_access *access, struct text *out)
{
	const struct tunable *tunable = access->node->entry->detail;
	for (size_t i = 0; i < tunable->count; i++) {
		if (tunable->width == sizeof(uint64_t))
			text_printf(out, "%" PRIu64, *(const uint64_t *)tunable_field(access, i));
		else
			text_printf(out, "%d", *(const int32_t *)tunable_field(access, i));
		text_printf(out, "%c", i + 1 < tunable->count ? '\t' : '\n');
	}
	return 0;
}

static int tunable_store(const struct synthetic_access *access, struct bytes text)
{
	const struct tunable *tunable = access->node->entry->detail;
	if (!opener_may_store(access))
		return -EPERM;

	__int128 numbers[TUNABLE_MAX_NUMBERS];
	const int count = TRY(synthetic_parse_numbers(text, numbers, tunable->count));
	if (count == 0)
		return -EINVAL;
	for (int i = 0; i < count; i++)
		if (numbers[i] < tunable->lowest || numbers[i] > tunable->highest)
			return -EINVAL;

	for (int i = 0; i < count; i++) {
		if (tunable->width == sizeof(uint64_t))
			*(uint64_t *)tunable_field(access, i) = (uint64_t)numbers[i];
		else
			*(int32_t *)tunable_field(access, i) = (int32_t)numbers[i];
	}
	return 0;
}

static int port_range_store(const struct synthetic_access *access, struct bytes text)
{
	__int128 range[2];
	if (synthetic_parse_numbers(text, range, 2) != 2 || range[0] > range[1])
		return -EINVAL;
	return tunable_store(access, text);
}

/* The size of a pipe is a power of two. */
static int pipe_size_store(const struct synthetic_access *access UNUSED, struct bytes text)
{
	int64_t wanted;
	TRY(synthetic_parse_number(text, 1, GIB, &wanted));
	int32_t size = LX_PAGE_SIZE;
	while (size < wanted)
		size *= 2;
	kernel.pipes.max_bytes = size;
	return 0;
}

static char *uts_name(const struct synthetic_access *access)
{
	return (char *)access->caller->namespaces->uts + access->argument;
}

static int uts_name_show(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%s\n", uts_name(access));
	return 0;
}

static int uts_name_store(const struct synthetic_access *access, struct bytes text)
{
	const size_t length = strcspn((const char *)text.data, "\n");
	return uts_name_set(uts_name(access), (struct bytes){text.data, MIN(length, UTS_NAME_MAX)});
}

static void uuid_generate(uint8_t uuid[UUID_BYTES])
{
	host_random(uuid, UUID_BYTES);
	uuid[6] = (uuid[6] & 0x0f) | 0x40; /* version 4, so this byte is never 0 */
	uuid[8] = (uuid[8] & 0x3f) | 0x80;
}

static void uuid_print(const uint8_t uuid[UUID_BYTES], struct text *out)
{
	for (int i = 0; i < UUID_BYTES; i++)
		text_printf(out, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid[i]);
	text_printf(out, "\n");
}

static int show_uuid(const struct synthetic_access *access UNUSED, struct text *out)
{
	uint8_t uuid[UUID_BYTES];
	uuid_generate(uuid);
	uuid_print(uuid, out);
	return 0;
}

static int show_boot_id(const struct synthetic_access *access UNUSED, struct text *out)
{
	if (kernel.boot_id[6] == 0)
		uuid_generate(kernel.boot_id);
	uuid_print(kernel.boot_id, out);
	return 0;
}

static int show_file_counts(const struct synthetic_access *access UNUSED, struct text *out)
{
	text_printf(out, "%" PRIu64 "\t0\t%" PRId64 "\n", kernel.vfs.file_count, INT64_MAX);
	return 0;
}

/* The page cache is the host's. What the Sentry caches is names, and with them inodes. */
static int drop_caches_store(const struct synthetic_access *access UNUSED, struct bytes text)
{
	const int64_t drop_names = 2;
	int64_t which;
	TRY(synthetic_parse_number(text, 1, 4, &which));
	if (which & drop_names)
		dentry_cache_shrink(DENTRY_MAX_UNUSED);
	return 0;
}

// clang-format off
#define FIELDS(type, first, count, lowest, highest) \
	&(const struct tunable){of_##type, offsetof(struct type, first), sizeof(((struct type *)NULL)->first), \
				count, lowest, highest}
#define REPORTED(name, type, field) {name, S_IFREG | 0444, .show = tunable_show, .detail = FIELDS(type, field, 1, 0, 0)}
#define NUMBERS(name, type, first, count, lowest, highest, writer) \
	{name, S_IFREG | 0644, .show = tunable_show, .store = (writer), .update = tunable_update, \
	 .detail = FIELDS(type, first, count, lowest, highest)}
#define NUMBER(name, type, field, lowest, highest) NUMBERS(name, type, field, 1, lowest, highest, tunable_store)
#define UTS_NAME(name, field) \
	{name, S_IFREG | 0644, .argument = offsetof(struct uts_namespace, field), .show = uts_name_show, \
	 .store = uts_name_store}
// clang-format on

static const struct synthetic_entry mqueue_entries[] = {
        NUMBER("msg_default", ipc_limits, msg_default, 1, 64 * KIB),
        NUMBER("msg_max", ipc_limits, msg_max, 1, 64 * KIB),
        NUMBER("msgsize_default", ipc_limits, msgsize_default, 128, 16 * MIB),
        NUMBER("msgsize_max", ipc_limits, msgsize_max, 128, 16 * MIB),
        NUMBER("queues_max", ipc_limits, queues_max, 0, INT32_MAX),
        {0},
};

static const struct synthetic_entry inotify_entries[] = {
        NUMBER("max_queued_events", inotify_limits, max_queued_events, 0, INT32_MAX),
        NUMBER("max_user_instances", inotify_limits, max_user_instances, 0, INT32_MAX),
        NUMBER("max_user_watches", inotify_limits, max_user_watches, 0, INT32_MAX),
        {0},
};

static const struct synthetic_entry fs_entries[] = {
        NUMBER("aio-max-nr", kernel, mm.aio_max_events, 0, UINT64_MAX),
        REPORTED("aio-nr", kernel, mm.aio_event_count),
        SYNTHETIC_NUMBER("file-max", INT64_MAX),
        SYNTHETIC_FILE("file-nr", show_file_counts),
        SYNTHETIC_DIRECTORY("inotify", inotify_entries),
        SYNTHETIC_NUMBER("mount-max", MOUNT_MAX_COUNT),
        SYNTHETIC_DIRECTORY("mqueue", mqueue_entries),
        SYNTHETIC_NUMBER("nr_open", FD_TABLE_MAX_DESCRIPTORS),
        SYNTHETIC_NUMBER("overflowgid", ID_OVERFLOW),
        SYNTHETIC_NUMBER("overflowuid", ID_OVERFLOW),
        NUMBERS("pipe-max-size", kernel, pipes.max_bytes, 1, 0, 0, pipe_size_store),
        SYNTHETIC_NUMBER("pipe-user-pages-hard", 0),
        SYNTHETIC_NUMBER("pipe-user-pages-soft", PIPE_USER_SOFT_PAGES),
        SYNTHETIC_NUMBER("suid_dumpable", 0),
        {0},
};

static const struct synthetic_entry pty_entries[] = {
        SYNTHETIC_NUMBER("max", DEVPTS_MAX_TERMINALS),
        {0},
};

/* Random bytes come from the host's generator, whose pool is always full. */
static const struct synthetic_entry random_entries[] = {
        SYNTHETIC_FILE("boot_id", show_boot_id),
        SYNTHETIC_NUMBER("entropy_avail", RANDOM_POOL_BITS),
        SYNTHETIC_NUMBER("poolsize", RANDOM_POOL_BITS),
        SYNTHETIC_FILE("uuid", show_uuid),
        {0},
};

static const struct synthetic_entry kernel_entries[] = {
        SYNTHETIC_NUMBER("cap_last_cap", LX_CAP_LAST_CAP),
        SYNTHETIC_CONSTANT("core_pattern", "core\n"),
        SYNTHETIC_NUMBER("core_uses_pid", 0),
        UTS_NAME("domainname", domain_name),
        UTS_NAME("hostname", host_name),
        NUMBER("msg_next_id", ipc_limits, msg_next_id, -1, INT32_MAX),
        NUMBER("msgmax", ipc_limits, msgmax, 0, INT32_MAX),
        NUMBER("msgmnb", ipc_limits, msgmnb, 0, INT32_MAX),
        NUMBER("msgmni", ipc_limits, msgmni, 0, IPC_MAX_IDENTIFIERS),
        SYNTHETIC_NUMBER("ngroups_max", LX_NGROUPS_MAX),
        NUMBER("ns_last_pid", pid_namespace, last_number, 0, PID_MAX_HIGHEST),
        SYNTHETIC_CONSTANT("osrelease", UTS_RELEASE "\n"),
        SYNTHETIC_CONSTANT("ostype", UTS_SYSTEM_NAME "\n"),
        SYNTHETIC_NUMBER("overflowgid", ID_OVERFLOW),
        SYNTHETIC_NUMBER("overflowuid", ID_OVERFLOW),
        NUMBER("pid_max", kernel, pid_max, PID_MAX_LOWEST, PID_MAX_HIGHEST),
        SYNTHETIC_DIRECTORY("pty", pty_entries),
        SYNTHETIC_DIRECTORY("random", random_entries),
        SYNTHETIC_NUMBER("randomize_va_space", 2),
        NUMBERS("sem", ipc_limits, semmsl, 4, 0, INT32_MAX, tunable_store),
        NUMBER("sem_next_id", ipc_limits, sem_next_id, -1, INT32_MAX),
        NUMBER("shm_next_id", ipc_limits, shm_next_id, -1, INT32_MAX),
        NUMBER("shmall", ipc_limits, shmall, 0, UINT64_MAX),
        NUMBER("shmmax", ipc_limits, shmmax, 0, UINT64_MAX),
        NUMBER("shmmni", ipc_limits, shmmni, 0, IPC_MAX_IDENTIFIERS),
        SYNTHETIC_NUMBER("tainted", 0),
        /* It bounds the sandbox, so the sandbox's own root may not raise it. */
        REPORTED("threads-max", kernel, limits.sandbox.limits.pids),
        SYNTHETIC_CONSTANT("version", UTS_VERSION "\n"),
        {0},
};

static const struct synthetic_entry net_core_entries[] = {
        SYNTHETIC_NUMBER("optmem_max", CONTROL_MAX_BYTES),
        NUMBER("rmem_default", net_tunables, default_receive_bytes, LX_PAGE_SIZE, GIB),
        NUMBER("rmem_max", net_tunables, max_receive_bytes, LX_PAGE_SIZE, GIB - 1),
        NUMBER("somaxconn", net_tunables, max_backlog, 0, INT32_MAX),
        NUMBER("wmem_default", net_tunables, default_send_bytes, LX_PAGE_SIZE, GIB),
        NUMBER("wmem_max", net_tunables, max_send_bytes, LX_PAGE_SIZE, GIB - 1),
        {0},
};

static const struct synthetic_entry net_ipv4_entries[] = {
        SYNTHETIC_NUMBER("ip_forward", 0),
        NUMBERS("ip_local_port_range", net_tunables, local_port_range[0], 2, 1, MAX_PORT, port_range_store),
        NUMBER("ip_unprivileged_port_start", net_tunables, first_unprivileged_port, 0, MAX_PORT),
        {0},
};

static const struct synthetic_entry net_ipv6_entries[] = {
        NUMBER("bindv6only", net_tunables, ipv6_only, 0, 1),
        {0},
};

static const struct synthetic_entry net_unix_entries[] = {
        NUMBER("max_dgram_qlen", net_tunables, max_datagrams, 0, INT32_MAX),
        {0},
};

static const struct synthetic_entry net_entries[] = {
        SYNTHETIC_DIRECTORY("core", net_core_entries),
        SYNTHETIC_DIRECTORY("ipv4", net_ipv4_entries),
        SYNTHETIC_DIRECTORY("ipv6", net_ipv6_entries),
        SYNTHETIC_DIRECTORY("unix", net_unix_entries),
        {0},
};

static const struct synthetic_entry vm_entries[] = {
        {"drop_caches", S_IFREG | 0200, .store = drop_caches_store},
        NUMBER("max_map_count", kernel, mm.max_regions, 0, INT32_MAX),
        SYNTHETIC_NUMBER("min_free_kbytes", 0),
        SYNTHETIC_NUMBER("mmap_min_addr", MM_LOWEST_ADDRESS),
        SYNTHETIC_NUMBER("nr_hugepages", 0),
        SYNTHETIC_NUMBER("overcommit_memory", 0),
        SYNTHETIC_NUMBER("overcommit_ratio", 50),
        {0},
};

const struct synthetic_entry proc_sysctls[] = {
        SYNTHETIC_DIRECTORY("fs", fs_entries),
        SYNTHETIC_DIRECTORY("kernel", kernel_entries),
        SYNTHETIC_DIRECTORY("net", net_entries),
        SYNTHETIC_DIRECTORY("vm", vm_entries),
        {0},
};
