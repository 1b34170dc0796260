#include "sentry/boot/container_setup.h"

#include <string.h>

#include "abi/process.h"
#include "base/log.h"
#include "platform/start.h"
#include "sentry/boot/host_name.h"
#include "sentry/boot/mounts.h"
#include "sentry/boot/place.h"
#include "sentry/fs/gofer/gofer.h"
#include "sentry/kernel/init.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/namespace/set.h"
#include "sentry/namespace/uts.h"
#include "sentry/net/outside.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/io.h"

#define SYSCTL_FOLDER "/proc/sys/"

/* What a container shares unless it has its own: those of the first. */
static struct namespace_set *shared_namespaces;

static int gofer_reach(struct attachment *attachment)
{
	const struct description *description = attachment->description;
	const struct gofer_settings settings = {.user = description->process.user_id,
	                                        .group = description->process.group_id,
	                                        .descriptor_limit = kernel.host->descriptor_limit};
	const int error =
	        gofer_connect(host_fd_take(&attachment->gofer_socket), settings, &attachment->gofer);
	/* The Gofer has said why it did not start. */
	if (error == -EPIPE && attachment->is_first)
		platform_exit(EXIT_OWN_FAILURE);
	return error;
}

/* Init looks like a process of the first container's user, in its root. */
static int sandbox_found(const struct description *description, struct mount_namespace *mounts)
{
	const struct process_description *process = &description->process;
	/* This reference is kept for good. */
	struct pid_namespace *pids;
	TRY(pid_namespace_new(kernel.users, NULL, &pids));
	TRY(namespace_set_new(kernel.users, mounts, pids, &kernel.namespaces));
	outside_init(&description->network, SENTRY_FD_NETWORK);

	OWNED(cred) *cred = NULL;
	TRY(cred_new(kernel.users, process->user_id, process->group_id, &process->group_id, 1, &cred));
	return init_start(&(struct init_setup){cred, kernel.namespaces, attachment_command_changed});
}

static int namespaces_join(const struct container_description *container, struct mount_namespace *mounts,
                           struct namespace_set **out)
{
	const struct container *target =
	        container->pid_namespace_of ? container_find(container->pid_namespace_of) : NULL;
	if (container->pid_namespace_of && !target)
		return -ENOENT;
	TRY(namespace_set_for_container(shared_namespaces, mounts, container->own_namespaces, out));
	if (target)
		namespace_set_put(*out, &target->namespaces->pid_for_children->namespace);
	return 0;
}

static int namespaces_make(struct attachment *attachment, struct namespace_set **out)
{
	const struct description *description = attachment->description;
	struct mount_namespace *mounts = NULL;
	TRY(attachment_step(attachment, CONTROL_MOUNT_FAILED, 0, mounts_root_new(attachment, &mounts)));
	UNUSED OWNED(namespace) *held = &mounts->namespace;

	const uint64_t own = description->container.own_namespaces;
	if (!attachment->is_first)
		return namespaces_join(&description->container, mounts, out);
	TRY(sandbox_found(description, mounts));
	TRY(namespace_set_for_container(kernel.namespaces, mounts, own & LX_CLONE_NEWPID,
	                                &shared_namespaces));
	*out = namespace_set_ref(shared_namespaces);
	return 0;
}

int container_make(struct attachment *attachment)
{
	const struct container_description *container = &attachment->description->container;
	OWNED(namespace_set) *namespaces = NULL;
	TRY(gofer_reach(attachment));
	TRY(namespaces_make(attachment, &namespaces));
	if (container->hostname)
		TRY(uts_name_set(namespaces->uts->host_name, bytes_of_string(container->hostname)));
	if (container->domainname)
		TRY(uts_name_set(namespaces->uts->domain_name, bytes_of_string(container->domainname)));

	OWNED(limit_group) *limits = NULL;
	if (container->is_from_engine)
		TRY(limit_group_new(&container->limits, &limits));
	TRY(container_new(container->id, namespaces, limits ? limits : limit_group_of_sandbox(),
	                  &attachment->container));
	attachment->container->is_from_engine = container->is_from_engine;
	attachment->container->denies_fuse = container->denies_fuse;
	attachment->owns_container = true;
	return 0;
}

void container_unmake(struct attachment *attachment)
{
	if (attachment->owns_container)
		container_end(attachment->container);
	if (attachment->gofer) {
		gofer_mappings_write_back();
		gofer_disconnect(TAKE(attachment->gofer));
	}
}

/* It replaces a standard device of the same name, but for the one that leads to /dev/pts. */
static int device_make(struct task *task, const struct device_description *device)
{
	if (!S_ISCHR(device->mode) && !S_ISBLK(device->mode) && !S_ISFIFO(device->mode))
		return -EINVAL;
	if (strcmp(device->path, "/dev/ptmx") == 0)
		return 0;
	IGNORE(path_remove(task, LX_AT_FDCWD, device->path, 0));

	const struct place_request request = {
	        device->path, .creation = {.mode = device->mode,
	                                   .special_device = LX_DEVICE(device->major, device->minor)}};
	OWNED(path) made = {0};
	TRY(place_prepare(task, &request, &made));
	return path_change_owner(task, &made, device->user_id, device->group_id);
}

static int sysctl_set(struct task *task, const char *setting)
{
	const char *equals = strchr(setting, '=');
	if (!equals)
		return -EINVAL;
	OWNED(text) name = {0};
	OWNED(text) value = {0};
	text_printf(&name, SYSCTL_FOLDER "%.*s", (int)(equals - setting), setting);
	text_printf(&value, "%s", equals + 1);
	TRY(text_status(&name));
	TRY(text_status(&value));
	for (size_t i = 0; i < name.length; i++)
		if (name.data[i] == '.')
			name.data[i] = '/';

	OWNED(file) *file = NULL;
	TRY(path_open(task, LX_AT_FDCWD, text_string(&name), LX_O_WRONLY, 0, &file));
	struct io io = io_over_kernel(task, value.data, value.length);
	TRY(file_write(file, &io, NULL));
	return 0;
}

static int each_apply(struct attachment *attachment, struct task *task, struct string_list list,
                      int (*apply)(struct task *task, const char *item), enum control_kind failure)
{
	for (uint32_t i = 0; i < list.count; i++)
		TRY(attachment_step(attachment, failure, i, apply(task, list.strings[i])));
	return 0;
}

static bool has_terminal(const struct process_description *process)
{
	for (uint32_t i = 0; i < process_stream_count(process); i++)
		if (process->streams[i].kind == STREAM_TERMINAL)
			return true;
	return false;
}

/* What can be made only while the mounts are writable. */
static int names_make(struct attachment *attachment, struct task *task)
{
	const struct container_description *container = &attachment->description->container;
	const struct process_description *process = &attachment->description->process;
	for (uint32_t i = 0; i < container->device_count; i++)
		TRY(attachment_step(attachment, CONTROL_DEVICE_FAILED, i,
		                    device_make(task, &container->devices[i])));

	OWNED(path) folder = {0};
	if (process->makes_working_folder)
		TRY(attachment_step(attachment, CONTROL_FOLDER_FAILED, 0,
		                    place_prepare(task,
		                                  &(struct place_request){process->working_folder,
		                                                          .creation = PLACE_FOLDER},
		                                  &folder)));
	/* The first terminal of a new devpts. */
	const struct inode_creation console = {.mode = S_IFLNK | ACCESSPERMS, .target = "pts/0"};
	if (container->is_from_engine && has_terminal(process))
		IGNORE(path_create(task, LX_AT_FDCWD, "/dev/console", &console, NULL));

	outside_prepare_files(task);
	if (!container->is_from_engine && container->hostname)
		host_name_publish(task, container->hostname);
	/* That failure has been explained. */
	if (attachment->is_first && seed_files_write(task, &attachment->description->seed_files) < 0)
		platform_exit(EXIT_OWN_FAILURE);
	return 0;
}

/* The stand-in has placed its processes by the time that it reports the container as created. */
static int nursery_make(struct attachment *attachment)
{
	struct limit_group *limits = attachment->container->limits;
	if (!attachment->container->is_from_engine || !attachment->description->process.awaits_start)
		return -EINVAL;
	const int error = platform_nursery_new(&limits->nursery);
	if (error < 0)
		return error == -ENOTSUP ? 0 : error;

	int32_t ids[PLATFORM_NURSERY_MAX_PROCESSES];
	const unsigned count = platform_nursery_processes(limits->nursery, ids);
	for (unsigned i = 0; i < count; i++)
		TRY(control_send(attachment->control.fd,
		                 (struct control_message){CONTROL_NURSERY_PROCESS, .subject = ids[i]}));
	return 0;
}

int container_build(struct attachment *attachment, struct task *task)
{
	const struct container_description *container = &attachment->description->container;
	OWNED(mount_list) unsealed = {0};
	TRY(mounts_build(attachment, task, &unsealed));
	TRY(names_make(attachment, task));
	TRY(each_apply(attachment, task, container->sysctls, sysctl_set, CONTROL_SYSCTL_FAILED));
	mounts_seal(&unsealed);
	TRY(each_apply(attachment, task, container->read_only_paths, path_make_read_only,
	               CONTROL_READ_ONLY_FAILED));
	TRY(each_apply(attachment, task, container->masked_paths, path_mask, CONTROL_MASK_FAILED));
	mount_namespace_lock(task->namespaces->mount);
	if (container->has_nursery)
		TRY(nursery_make(attachment));
	attachment->container->is_built = true;
	return 0;
}
