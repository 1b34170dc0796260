/* The one directory that holds an IPC namespace's POSIX message queues. */
#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/ipc/mqueue_inode.h"
#include "sentry/ipc/system_v.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/notify.h"

/* Linux's bounds for whoever may pass the namespace's limits. */
#define HARD_MAX_MESSAGES 65536
#define HARD_MAX_MESSAGE_BYTES (16 << 20)
/* What RLIMIT_MSGQUEUE counts for each message besides its text, and the size that a queue's file shows. */
#define MESSAGE_OVERHEAD_BYTES 96
#define QUEUE_FILE_BYTES 80

struct mqueue_filesystem {
	struct filesystem filesystem;
	struct ipc_namespace *ipc;                 /* NULL once it has ended */
	RB_HEAD(mqueue_name_tree, mqueue) by_name; /* holds a reference to each */
	TAILQ_HEAD(, mqueue) by_age;
	int32_t queue_count;
	uint64_t last_number;
};

static int compare_names(const struct mqueue *a, const struct mqueue *b)
{
	return strcmp(a->name, b->name);
}

DEFINE_TREE(mqueue_name_tree, mqueue, name_link, compare_names)

static struct mqueue_filesystem *queues_of(struct filesystem *filesystem)
{
	return CONTAINER_OF(filesystem, struct mqueue_filesystem, filesystem);
}

static struct inode *find_queue(struct mqueue_filesystem *queues, const char *name)
{
	struct mqueue wanted;
	memcpy(wanted.name, name, strlen(name) + 1);
	struct mqueue *queue = RB_FIND(mqueue_name_tree, &queues->by_name, &wanted);
	return queue ? &queue->inode : NULL;
}

static void queue_release(struct inode *inode)
{
	struct mqueue *queue = mqueue_of(inode);
	mqueue_discard_messages(queue);
	memory_free(queue);
}

static int queue_open(struct inode *inode, struct file *file)
{
	file->operations = &mqueue_file_operations;
	file->wait_queue = &mqueue_of(inode)->waiters;
	return 0;
}

static int set_attributes(struct inode *inode, const struct attribute_change *change)
{
	inode_apply_change(inode, change);
	return 0;
}

static const struct inode_operations queue_operations = {
        .release = queue_release,
        .set_attributes = set_attributes,
        .open = queue_open,
};

static uint64_t reserved_bytes(int64_t max_messages, int64_t max_message_bytes)
{
	return (uint64_t)max_messages * (uint64_t)(max_message_bytes + MESSAGE_OVERHEAD_BYTES);
}

static int check_limits(struct mqueue_filesystem *queues, const struct task *task,
                        const struct lx_mq_attr *size)
{
	const struct ipc_limits *limits = &queues->ipc->limits;
	const bool privileged = cred_capable(task->cred, LX_CAP_SYS_RESOURCE);
	if (!privileged && queues->queue_count >= limits->queues_max)
		return -ENOSPC;
	if (size->max_messages <= 0 || size->max_messages > HARD_MAX_MESSAGES ||
	    size->max_message_bytes <= 0 || size->max_message_bytes > HARD_MAX_MESSAGE_BYTES)
		return -EINVAL;
	if (!privileged &&
	    (size->max_messages > limits->msg_max || size->max_message_bytes > limits->msgsize_max))
		return -EINVAL;

	uint64_t total_bytes = reserved_bytes(size->max_messages, size->max_message_bytes);
	const struct mqueue *queue;
	TAILQ_FOREACH (queue, &queues->by_age, age_link) {
		if (queue->charged_user == task->cred->user.real)
			total_bytes += reserved_bytes(queue->max_messages, queue->max_message_bytes);
	}
	return total_bytes > task_limit(task, LX_RLIMIT_MSGQUEUE) ? -EMFILE : 0;
}

static int create_queue(struct mqueue_filesystem *queues, const char *name,
                        const struct inode_creation *creation, const struct lx_mq_attr *attributes,
                        struct inode **out)
{
	const struct task *task = task_current();
	if (!queues->ipc)
		return -EACCES;
	const struct ipc_limits *limits = &queues->ipc->limits;
	const struct lx_mq_attr defaults = {
	        .max_messages = MIN(limits->msg_default, limits->msg_max),
	        .max_message_bytes = MIN(limits->msgsize_default, limits->msgsize_max),
	};
	const struct lx_mq_attr *size = attributes ? attributes : &defaults;
	TRY(check_limits(queues, task, size));

	struct mqueue *queue = memory_new(struct mqueue);
	if (!queue)
		return -ENOMEM;
	inode_init(&queue->inode, &queues->filesystem, &queue_operations);
	inode_apply_creation(&queue->inode, creation);
	queue->inode.attributes.number = ++queues->last_number;
	queue->inode.attributes.size = QUEUE_FILE_BYTES;
	memcpy(queue->name, name, strlen(name) + 1);
	queue->charged_user = task->cred->user.real;
	queue->max_messages = size->max_messages;
	queue->max_message_bytes = size->max_message_bytes;

	RB_INSERT(mqueue_name_tree, &queues->by_name, queue);
	TAILQ_INSERT_TAIL(&queues->by_age, queue, age_link);
	queues->queue_count++;
	inode_touch(queues->filesystem.root, ATTRIBUTE_MODIFY_TIME | ATTRIBUTE_CHANGE_TIME);
	*out = inode_ref(&queue->inode);
	return 0;
}

static void remove_queue(struct mqueue_filesystem *queues, struct mqueue *queue)
{
	RB_REMOVE(mqueue_name_tree, &queues->by_name, queue);
	TAILQ_REMOVE(&queues->by_age, queue, age_link);
	queues->queue_count--;
	queue->inode.attributes.links = 0;
	inode_unref(&queue->inode);
}

static int root_lookup(struct inode *root, struct lookup *lookup, struct inode **out)
{
	struct inode *inode = find_queue(queues_of(root->filesystem), lookup->name);
	if (!inode)
		return -ENOENT;
	*out = inode_ref(inode);
	return 0;
}

static int root_create(struct inode *root, const char *name, const struct inode_creation *creation,
                       struct inode **out)
{
	if (!name)
		return -EOPNOTSUPP;
	if (!S_ISREG(creation->mode))
		return -EPERM;
	struct mqueue_filesystem *queues = queues_of(root->filesystem);
	return find_queue(queues, name) ? -EEXIST : create_queue(queues, name, creation, NULL, out);
}

static int root_remove(struct inode *root, const char *name, struct inode *inode)
{
	struct mqueue_filesystem *queues = queues_of(root->filesystem);
	if (find_queue(queues, name) != inode)
		return -ENOENT;
	remove_queue(queues, mqueue_of(inode));
	inode_touch(root, ATTRIBUTE_MODIFY_TIME | ATTRIBUTE_CHANGE_TIME);
	return 0;
}

static int root_read_directory(struct file *file, struct directory_sink *sink)
{
	const struct mqueue *queue;
	const uint64_t position = sink->position;
	TAILQ_FOREACH (queue, &queues_of(file->inode->filesystem)->by_age, age_link) {
		const uint64_t number = queue->inode.attributes.number;
		if (number > position &&
		    !sink->emit(sink, queue->name, number, LX_DT_OF_MODE(S_IFREG), number))
			break;
	}
	return 0;
}

static int root_open(UNUSED struct inode *root, struct file *file)
{
	static const struct file_operations operations = {.traits = FILE_SEEKABLE,
	                                                  .read_directory = root_read_directory};
	file->operations = &operations;
	return 0;
}

static void root_release(struct inode *root)
{
	memory_free(root);
}

static const struct inode_operations root_operations = {
        .release = root_release,
        .set_attributes = set_attributes,
        .open = root_open,
        .lookup = root_lookup,
        .create = root_create,
        .remove = root_remove,
};

static void filesystem_release(struct filesystem *filesystem)
{
	struct mqueue_filesystem *queues = queues_of(filesystem);
	struct mqueue *queue, *next;
	TAILQ_FOREACH_SAFE (queue, &queues->by_age, age_link, next)
		remove_queue(queues, queue);
	memory_free(queues);
}

static const struct filesystem_operations filesystem_operations = {
        .name = "mqueue",
        .magic = LX_MQUEUE_MAGIC,
        .traits = FILESYSTEM_UNCACHED_MISSES,
        .release = filesystem_release,
};

/* Borrowed from the task's IPC namespace. */
static int queues_for(const struct task *task, struct mqueue_filesystem **out)
{
	struct ipc_namespace *ipc = task_ipc_namespace(task);
	if (!ipc->mqueue) {
		SCOPED struct mqueue_filesystem *queues = memory_new(struct mqueue_filesystem);
		SCOPED struct inode *root = memory_new(struct inode);
		if (!queues || !root)
			return -ENOMEM;
		filesystem_init(&queues->filesystem, &filesystem_operations);
		inode_init(root, &queues->filesystem, &root_operations);
		inode_apply_creation(root, &(struct inode_creation){.mode = S_IFDIR | S_ISVTX | 0777});
		root->attributes.number = ++queues->last_number;
		TAILQ_INIT(&queues->by_age);
		queues->ipc = ipc;
		queues->filesystem.root = TAKE(root);
		ipc->mqueue = &TAKE(queues)->filesystem;
	}
	*out = queues_of(ipc->mqueue);
	return 0;
}

static int filesystem_mount(struct task *task, UNUSED const char *options, struct filesystem **out)
{
	if (!cred_capable_in(task->cred, task_ipc_namespace(task)->namespace.owner, LX_CAP_SYS_ADMIN))
		return -EPERM;
	struct mqueue_filesystem *queues;
	TRY(queues_for(task, &queues));
	*out = filesystem_ref(&queues->filesystem);
	return 0;
}

const struct filesystem_type mqueue_filesystem_type = {.name = "mqueue", .mount = filesystem_mount};

void mqueue_filesystem_orphan(struct filesystem *filesystem)
{
	queues_of(filesystem)->ipc = NULL;
	filesystem_unref(filesystem);
}

static int check_name(const char *name)
{
	if (name[0] == '\0')
		return -ENOENT;
	if (strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return -EACCES;
	return strlen(name) > LX_NAME_MAX ? -ENAMETOOLONG : 0;
}

static int create_by_call(struct task *task, struct mqueue_filesystem *queues, const char *name,
                          uint32_t mode, const struct lx_mq_attr *attributes, struct inode **out)
{
	struct inode *root = queues->filesystem.root;
	const struct inode_creation creation = {
	        .mode = S_IFREG | (mode & 07777 & ~task->fs->umask),
	        .user = task->cred->user.filesystem,
	        .group = task->cred->group.filesystem,
	};
	TRY(inode_permission(root, task->cred, ACCESS_WRITE | ACCESS_EXECUTE));
	TRY(create_queue(queues, name, &creation, attributes, out));
	dentry_forget(root, name);
	notify_created(root, name, *out, false);
	return 0;
}

static int check_existing(const struct task *task, struct inode *inode, uint32_t flags)
{
	const uint32_t mode = flags & LX_O_ACCMODE;
	if ((flags & LX_O_CREAT) && (flags & LX_O_EXCL))
		return -EEXIST;
	if (mode == LX_O_ACCMODE)
		return -EINVAL;
	return inode_permission(inode, task->cred,
	                        (mode != LX_O_WRONLY ? ACCESS_READ : 0) |
	                                (mode != LX_O_RDONLY ? ACCESS_WRITE : 0));
}

int mqueue_open(struct task *task, const char *name, uint32_t flags, uint32_t mode,
                const struct lx_mq_attr *attributes, struct file **out)
{
	TRY(check_name(name));
	struct mqueue_filesystem *queues;
	TRY(queues_for(task, &queues));

	OWNED(inode) *inode = NULL;
	struct inode *existing = find_queue(queues, name);
	if (existing) {
		TRY(check_existing(task, existing, flags));
		inode = inode_ref(existing);
	} else {
		TRY(flags & LX_O_CREAT ? create_by_call(task, queues, name, mode, attributes, &inode)
		                       : -ENOENT);
	}

	OWNED(text) label = {0};
	text_printf(&label, "/%s", name);
	return file_new_unnamed(task, inode, text_string(&label), NULL,
	                        flags & (LX_O_ACCMODE | LX_O_NONBLOCK), NULL, out);
}

int mqueue_unlink(struct task *task, const char *name)
{
	TRY(check_name(name));
	struct mqueue_filesystem *queues;
	TRY(queues_for(task, &queues));
	struct inode *root = queues->filesystem.root;
	struct inode *existing = find_queue(queues, name);
	if (!existing)
		return -ENOENT;

	OWNED(inode) *inode = inode_ref(existing);
	TRY(inode_permission(root, task->cred, ACCESS_WRITE | ACCESS_EXECUTE));
	if ((root->attributes.mode & S_ISVTX) && !cred_owns_file(task->cred, inode->attributes.user) &&
	    !cred_owns_file(task->cred, root->attributes.user))
		return -EPERM;
	TRY(root_remove(root, name, inode));
	dentry_forget(root, name);
	notify_removed(root, name, inode);
	return 0;
}
