#include "gofer/fs/quota.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/math.h"
#include "base/memory.h"
#include "gofer/fs/node.h"

/* Files past this many are charged as the others, but give nothing back. */
#define MAX_ACCOUNTS (1 << 20)
#define SECTOR_BYTES 512

struct account {
	RB_ENTRY(account) link;
	struct account *next_spare;
	struct identity identity;
	uint64_t covered_bytes; /* of content: what was there at first, and what has been charged since */
	uint64_t charged_bytes;
	bool had_holes; /* which were not paid for */
};

static int account_compare(const struct account *a, const struct account *b)
{
	return a->identity.inode != b->identity.inode ? COMPARE(a->identity.inode, b->identity.inode)
	                                              : COMPARE(a->identity.device, b->identity.device);
}

DEFINE_TREE(account_tree, account, link, account_compare)

void quota_start(struct server *server, uint64_t limit_bytes)
{
	struct quota *quota = &server->quota;
	quota->limit_bytes = limit_bytes;
	if (!limit_bytes)
		return;
	quota->pool_count = MIN(limit_bytes / QUOTA_INODE_BYTES + 1, MAX_ACCOUNTS);
	quota->pool = memory_alloc_uninitialised(quota->pool_count * sizeof *quota->pool);
	if (!quota->pool)
		log_fatal("the file Gofer has no memory to keep count for --disk");
}

static uint64_t whole_blocks(uint64_t bytes)
{
	return align_up(bytes, QUOTA_BLOCK_BYTES);
}

static uint64_t allocated_bytes(const struct gofer_attributes *file)
{
	return whole_blocks(MIN(file->size_bytes, file->blocks * SECTOR_BYTES));
}

static struct account *account_find(struct quota *quota, const struct gofer_attributes *file)
{
	struct account key = {.identity = {file->device, file->inode}};
	return RB_FIND(account_tree, &quota->accounts, &key);
}

static void account_charge(struct quota *quota, const struct gofer_attributes *file, uint64_t bytes,
                           uint64_t content_bytes)
{
	quota->used_bytes += bytes;
	struct account *account = account_find(quota, file);
	if (!account) {
		if (!quota->spare && quota->pool_used == quota->pool_count)
			return;
		account = quota->spare ? quota->spare : &quota->pool[quota->pool_used++];
		quota->spare = quota->spare ? quota->spare->next_spare : NULL;
		*account = (struct account){.identity = {file->device, file->inode},
		                            .covered_bytes = allocated_bytes(file),
		                            .had_holes = allocated_bytes(file) < file->size_bytes};
		RB_INSERT(account_tree, &quota->accounts, account);
	}
	account->charged_bytes += bytes;
	account->covered_bytes += content_bytes;
}

static void account_close(struct quota *quota, struct account *account)
{
	quota->used_bytes -= account->charged_bytes;
	quota->has_said_full = false;
	RB_REMOVE(account_tree, &quota->accounts, account);
	account->next_spare = quota->spare;
	quota->spare = account;
}

/* The host grants the lease only if nobody else has the file open. A handle would still keep its blocks. */
static int content_discard(int fd)
{
	const struct fd_name name = fd_name_of(fd);
	IGNORE(host_call(SYS_fchmodat, AT_FDCWD, name.text, S_IRUSR | S_IWUSR));
	OWNED(host_fd) file = {
	        TRY(host_call(SYS_openat, AT_FDCWD, name.text, O_WRONLY | O_NONBLOCK | O_CLOEXEC))};
	TRY(host_call(SYS_fcntl, file.number, F_SETLEASE, F_WRLCK));
	return host_call(SYS_ftruncate, file.number, 0);
}

/* Returns whether there is no more to wait for. */
static bool nameless_settle(struct server *server, int fd)
{
	struct gofer_attributes file;
	if (attributes_read(server, fd, "", &file) < 0 || file.link_count > 0)
		return true;
	struct account *account = account_find(&server->quota, &file);
	if (!account)
		return true;
	const int error = S_ISREG(file.mode) ? content_discard(fd) : 0;
	if (error == 0)
		account_close(&server->quota, account);
	else
		IGNORE(host_call(SYS_fchmodat, AT_FDCWD, fd_name_of(fd).text, file.mode & ACCESSPERMS));
	return error != -EAGAIN;
}

static void nameless_sweep(struct server *server)
{
	struct quota *quota = &server->quota;
	size_t kept = 0;
	for (size_t i = 0; i < quota->nameless_count; i++) {
		if (nameless_settle(server, quota->nameless[i]))
			host_close(quota->nameless[i]);
		else
			quota->nameless[kept++] = quota->nameless[i];
	}
	quota->nameless_count = kept;
}

static bool quota_has_room(const struct quota *quota, uint64_t bytes)
{
	return quota->used_bytes <= quota->limit_bytes && bytes <= quota->limit_bytes - quota->used_bytes;
}

int quota_check(struct server *server, uint64_t bytes)
{
	struct quota *quota = &server->quota;
	if (!quota->limit_bytes || quota_has_room(quota, bytes))
		return 0;
	nameless_sweep(server);
	if (quota_has_room(quota, bytes))
		return 0;

	char detail[128];
	snprintf(detail, sizeof detail,
	         "%" PRIu64 " of %" PRIu64 " bytes are used, and %" PRIu64 " more were asked for",
	         quota->used_bytes, quota->limit_bytes, bytes);
	if (!quota->has_said_full)
		audit_limit(&server->log, "disk", detail);
	quota->has_said_full = true;
	return -EDQUOT;
}

int quota_check_link(struct server *server, const struct gofer_attributes *file)
{
	struct quota *quota = &server->quota;
	TRY(quota_check(server, 0));
	/*
	 * Its inode and extended attributes have been given back, and would then stay on the disk for free.
	 */
	return quota->limit_bytes && !file->link_count && !account_find(quota, file) ? -ENOENT : 0;
}

void quota_charge(struct server *server, int fd, uint64_t bytes)
{
	struct gofer_attributes file;
	if (!server->quota.limit_bytes)
		return;
	if (attributes_read(server, fd, "", &file) == 0)
		account_charge(&server->quota, &file, bytes, 0);
	else
		server->quota.used_bytes += bytes;
}

int quota_cover_write(struct server *server, int fd, uint64_t offset, uint64_t length)
{
	struct quota *quota = &server->quota;
	if (!quota->limit_bytes)
		return 0;
	int64_t end;
	if (add_overflows(offset, length, &end))
		return -EFBIG;
	struct gofer_attributes file;
	TRY(attributes_read(server, fd, "", &file));

	const struct account *account = account_find(quota, &file);
	const uint64_t covered = account ? account->covered_bytes : allocated_bytes(&file);
	const uint64_t present = whole_blocks(file.size_bytes);
	const uint64_t growth = MAX(whole_blocks(end), present) - present;
	/* The host's file may have holes, and the write may fill some. */
	const uint64_t first = MIN(align_down(offset, QUOTA_BLOCK_BYTES), present);
	const uint64_t overlap = length ? MIN(whole_blocks(end), present) - first : 0;
	const uint64_t bytes = growth + MIN(overlap, present - MIN(covered, present));
	if (bytes == 0)
		return 0;
	TRY(quota_check(server, bytes));
	account_charge(quota, &file, bytes, bytes);
	return 0;
}

void quota_settle_size(struct server *server, int fd)
{
	struct quota *quota = &server->quota;
	struct gofer_attributes file;
	struct account *account =
	        attributes_read(server, fd, "", &file) == 0 ? account_find(quota, &file) : NULL;
	if (!account || account->covered_bytes <= whole_blocks(file.size_bytes))
		return;
	const uint64_t freed =
	        MIN(account->covered_bytes - whole_blocks(file.size_bytes), account->charged_bytes);
	account->covered_bytes = account->had_holes ? allocated_bytes(&file) : whole_blocks(file.size_bytes);
	account->charged_bytes -= freed;
	quota->used_bytes -= freed;
	quota->has_said_full = false;
}

uint64_t quota_directory_size(const struct server *server, int fd)
{
	struct gofer_attributes directory;
	if (!server->quota.limit_bytes || attributes_read(server, fd, "", &directory) < 0)
		return 0;
	return whole_blocks(MAX(directory.size_bytes, directory.blocks * SECTOR_BYTES));
}

/* Some filesystems shrink a directory again, and then its next growth has been paid for. */
void quota_settle_directory(struct server *server, int fd, uint64_t size_before)
{
	const uint64_t size = quota_directory_size(server, fd);
	struct gofer_attributes directory;
	if (size <= size_before || attributes_read(server, fd, "", &directory) < 0)
		return;
	struct account *account = account_find(&server->quota, &directory);
	const uint64_t paid = MAX(size_before, account ? account->covered_bytes : 0);
	account_charge(&server->quota, &directory, size - MIN(size, paid), 0);
	account = account_find(&server->quota, &directory);
	if (account)
		account->covered_bytes = MAX(size, paid);
}

struct leaving_file quota_watch_removal(const struct server *server, int directory_fd, const char *name)
{
	if (!server->quota.limit_bytes)
		return (struct leaving_file){{-1}};
	const int follows = directory_fd == AT_FDCWD ? 0 : O_NOFOLLOW;
	return (struct leaving_file){
	        {host_call(SYS_openat, directory_fd, name, O_PATH | O_CLOEXEC | follows)}};
}

void quota_settle_removal(struct server *server, struct leaving_file *file)
{
	struct quota *quota = &server->quota;
	if (file->fd.number < 0 || nameless_settle(server, file->fd.number))
		return;
	if (quota->nameless_count == QUOTA_MAX_NAMELESS)
		nameless_sweep(server);
	if (quota->nameless_count < QUOTA_MAX_NAMELESS)
		quota->nameless[quota->nameless_count++] = host_fd_take(&file->fd);
}

void leaving_file_cleanup(struct leaving_file *file)
{
	host_fd_cleanup(&file->fd);
}

void quota_show(struct server *server, struct gofer_usage *usage)
{
	const struct quota *quota = &server->quota;
	if (!quota->limit_bytes || !usage->block_bytes)
		return;
	nameless_sweep(server);
	const uint64_t left =
	        (quota->limit_bytes - MIN(quota->used_bytes, quota->limit_bytes)) / usage->block_bytes;
	usage->blocks = MIN(usage->blocks, quota->limit_bytes / usage->block_bytes);
	usage->free_blocks = MIN(usage->free_blocks, left);
	usage->available_blocks = MIN(usage->available_blocks, left);
}
