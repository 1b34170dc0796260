#include "gofer/fs/guard.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/math.h"
#include "gofer/fs/node.h"
#include "gofer/fs/record.h"
#include "gofer/rpc/layer.h"
#include "gofer/rules/git_config.h"

/* A name, and the file that has it. */
struct entry {
	struct entry_name at;
	struct place place;
	uint32_t mode; /* 0 if there is none */
};

static bool identity_is(struct identity identity, uint64_t device, uint64_t inode)
{
	return identity.device == device && identity.inode == inode;
}

void guard_start(struct server *server, const struct guard_settings *settings)
{
	if (rules_compile(settings, &server->rules) < 0)
		log_fatal("the hidden and protected paths have more than %d names among them; give fewer",
		          RULES_MAX_STEPS);
	linked_files_find(settings, &server->rules, &server->linked_files);
}

static bool path_has_hidden_name(const struct rules *rules, const char *path)
{
	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		const int length = (int)strcspn(path, "/");
		char name[NAME_MAX + 1];
		snprintf(name, sizeof name, "%.*s", length, path);
		if (rules_hide_name(rules, name))
			return true;
		path += length;
	}
	return false;
}

/* Globs for names apply to a shared file, and beneath each shared folder. */
static bool root_has_hidden_name(const struct server *server, uint32_t index)
{
	const char *path = server->roots[index].path;
	const struct node *root = &server->nodes[index];
	if (root->access == GOFER_PUBLIC)
		return false;
	if (S_ISREG(root->type) && rules_hide_name(&server->rules, strrchr(path, '/') + 1))
		return true;
	for (uint32_t i = 0; i < server->root_count && !server->roots[index].is_layer; i++) {
		const struct root *outer = &server->roots[i];
		const size_t length = outer->path[1] ? strlen(outer->path) : 0;
		if (server->nodes[i].access != GOFER_PUBLIC && !outer->is_layer &&
		    strncmp(path, outer->path, length) == 0 && path[length] == '/' &&
		    path_has_hidden_name(&server->rules, path + length))
			return true;
	}
	return false;
}

void guard_place_roots(struct server *server)
{
	for (uint32_t i = 0; i < server->root_count; i++) {
		const char *path = server->roots[i].path;
		struct node *root = &server->nodes[i];
		root->place = place_of_path(&server->rules, path);
		guard_identify(server,
		               &(struct gofer_attributes){.device = root->device, .inode = root->inode},
		               &root->place);
		if (root->place.traits & PLACE_HIDDEN || root_has_hidden_name(server, i))
			log_fatal("cannot share %s: it is hidden, by --hide or as a file of sentry's own",
			          path);
	}
}

static bool node_is_in_layer(const struct server *server, const struct node *node)
{
	return server->roots[node->root].is_layer;
}

struct place guard_place(const struct server *server, const struct node *directory, const char *name)
{
	if (node_is_in_layer(server, directory) && layer_name_is_reserved(name))
		return (struct place){0};
	struct place place = place_within(&server->rules, &directory->place, directory->fd, name);
	if (directory->access != GOFER_PUBLIC && rules_hide_name(&server->rules, name))
		place.traits |= PLACE_HIDDEN;
	/* Whether the host has this repository is for `sentry apply` to find out. */
	if (node_is_in_layer(server, directory) && place.git == GIT_FOLDER &&
	    !(place.traits & PLACE_ANCHORED))
		place.traits |= PLACE_NEW;
	return place;
}

static bool repository_is(const struct made_repository *made, const struct gofer_attributes *attributes)
{
	return identity_is(made->identity, attributes->device, attributes->inode) &&
	       made->birth_time.seconds == attributes->birth_time.seconds &&
	       made->birth_time.nanoseconds == attributes->birth_time.nanoseconds;
}

void guard_identify(const struct server *server, const struct gofer_attributes *attributes,
                    struct place *place)
{
	place->traits |= linked_file_traits(&server->linked_files, attributes->device, attributes->inode);
	for (uint64_t i = 0; place->git == GIT_FOLDER && i < MIN(server->made_count, MAX_MADE_REPOSITORIES);
	     i++)
		if (repository_is(&server->made_repositories[i], attributes))
			place->traits |= PLACE_NEW;
}

void guard_file_made(struct server *server, uint32_t handle, const char *name)
{
	struct node *node = &server->nodes[handle];
	if (name && node_is_in_layer(server, node) && layer_name_is_reserved(name))
		server->temporaries[server->temporary_count++ % MAX_LAYER_TEMPORARIES] = handle;
	if (!S_ISDIR(node->type) || node->place.git != GIT_FOLDER || node->place.traits & PLACE_ANCHORED)
		return;
	struct gofer_attributes made;
	if (attributes_read(server, node->fd, "", &made) < 0)
		return;
	node->place.traits |= PLACE_NEW;
	server->made_repositories[server->made_count++ % MAX_MADE_REPOSITORIES] =
	        (struct made_repository){{made.device, made.inode}, made.birth_time};
}

static int verdict_enforce(struct server *server, struct entry_name at, enum verdict verdict)
{
	if (verdict == VERDICT_ALLOWED)
		return 0;
	record_denial(server, "write", at.directory, at.name, verdict_reason(verdict));
	return verdict == VERDICT_HIDDEN ? -EACCES : verdict == VERDICT_PINNED ? -EBUSY : -EROFS;
}

/* A layer takes copies of the host's folders, and files under temporary names. */
static enum verdict layer_judge(const struct place *place, enum act act, uint32_t mode)
{
	if (S_ISDIR(mode) && !(place->traits & PLACE_HIDDEN))
		return VERDICT_ALLOWED;
	const uint8_t firm_traits = PLACE_HIDDEN | PLACE_SEALED | PLACE_ANCHORED;
	if (!(place->traits & firm_traits) && (place->git != GIT_HOOK || layer_mode_is_whiteout(mode)))
		return VERDICT_ALLOWED;
	return act == ACT_REMOVE || act == ACT_LEAVE ? VERDICT_ALLOWED : place_judge(place, act, mode);
}

static enum verdict entry_judge(const struct server *server, const struct entry *entry, enum act act,
                                uint32_t mode)
{
	return node_is_in_layer(server, entry->at.directory) ? layer_judge(&entry->place, act, mode)
	                                                     : place_judge(&entry->place, act, mode);
}

int guard_check_node(struct server *server, const struct node *node, enum act act)
{
	const struct entry entry = {.at = {node, NULL}, .place = node->place};
	return verdict_enforce(server, entry.at, entry_judge(server, &entry, act, node->type));
}

static bool name_completes_repository(const struct server *server, struct entry_name at)
{
	const unsigned mark = server->rules.protects_git ? git_mark_of(at.directory->place.git, at.name) : 0;
	if (!mark || node_is_in_layer(server, at.directory))
		return false;
	const unsigned marks = git_marks_read(at.directory->fd);
	return !git_marks_make_repository(marks) && git_marks_make_repository(marks | mark);
}

static enum verdict arrival_judge(const struct server *server, const struct entry *entry, enum act act,
                                  uint32_t mode)
{
	return name_completes_repository(server, entry->at) ? VERDICT_GIT
	                                                    : entry_judge(server, entry, act, mode);
}

int guard_check_name(struct server *server, const struct node *directory, const char *name, enum act act,
                     uint32_t mode)
{
	const struct entry entry = {.at = {directory, name}, .place = guard_place(server, directory, name)};
	return verdict_enforce(server, entry.at, arrival_judge(server, &entry, act, mode));
}

/* Where no rule is near, the file's type does not matter, and it is given as regular without a look. */
static int entry_examine(const struct server *server, struct entry_name at, bool needs_type,
                         struct entry *out)
{
	*out = (struct entry){.at = at, .place = guard_place(server, at.directory, at.name), .mode = S_IFREG};
	const struct place *place = &out->place;
	if (!needs_type && !server->linked_files.count && !place->has_matches && !place->traits &&
	    place->git == GIT_OUTSIDE)
		return 0;

	struct gofer_attributes attributes;
	const int error = attributes_read(server, at.directory->fd, at.name, &attributes);
	out->mode = error == 0 ? attributes.mode : 0;
	if (error == 0)
		guard_identify(server, &attributes, &out->place);
	return error == -ENOENT ? 0 : error;
}

/* Returns the length of the content, if it is harmless. */
static long harmless_content_load(struct server *server, struct entry_name at, uint8_t **out)
{
	OWNED(host_fd) file = {TRY(host_call(SYS_openat, at.directory->fd, at.name,
	                                     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC))};
	const long length = git_config_load(file.number, out);
	if (length >= 0 && git_config_is_harmless((struct bytes){*out, length}))
		return length;
	record_denial(server, "write", at.directory, at.name,
	              "protected: a git setting that may run a program");
	return -EROFS;
}

static int removal_check(struct server *server, const struct entry *entry)
{
	const enum verdict verdict = entry_judge(server, entry, ACT_REMOVE, entry->mode);
	if (verdict != VERDICT_IF_HARMLESS)
		return verdict_enforce(server, entry->at, verdict);
	uint8_t *content;
	TRY(harmless_content_load(server, entry->at, &content));
	return 0;
}

static int mark_loss_check(struct server *server, struct entry_name at)
{
	const bool is_mark = server->rules.protects_git && git_mark_of(at.directory->place.git, at.name);
	if (!is_mark || node_is_in_layer(server, at.directory) || !git_repository_must_stay(at.directory->fd))
		return 0;
	return verdict_enforce(server, at, VERDICT_GIT);
}

int guard_check_removal(struct server *server, const struct node *directory, const char *name)
{
	struct entry entry;
	TRY(entry_examine(server, (struct entry_name){directory, name}, false, &entry));
	if (!entry.mode || entry.place.traits & PLACE_HIDDEN)
		return -ENOENT;
	TRY(mark_loss_check(server, entry.at));
	return removal_check(server, &entry);
}

static int content_write(int fd, const uint8_t *content, size_t length)
{
	const size_t written = TRY(host_call(SYS_pwrite64, fd, content, length, 0));
	return written == length ? 0 : -ENOSPC;
}

static int harmless_copy_replace(struct server *server, const struct entry *entry)
{
	const int directory = entry->at.directory->fd;
	uint8_t *content;
	const size_t length = TRY(harmless_content_load(server, entry->at, &content));
	OWNED(leaving_file) original = quota_watch_removal(server, directory, entry->at.name);
	TRY(quota_check(server, length));
	TRY(host_call(SYS_unlinkat, directory, entry->at.name, 0));
	quota_settle_removal(server, &original);

	OWNED(host_fd) copy = {
	        TRY(host_call(SYS_openat, directory, entry->at.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
	                      entry->mode & ACCESSPERMS))};
	TRY(quota_cover_write(server, copy.number, 0, length));
	return content_write(copy.number, content, length);
}

static int move_check(struct server *server, const struct entry *from, const struct entry *to)
{
	TRY(verdict_enforce(server, from->at, entry_judge(server, from, ACT_LEAVE, from->mode)));
	TRY(verdict_enforce(server, to->at, arrival_judge(server, to, ACT_ARRIVE, from->mode)));
	if (!S_ISDIR(from->mode) || node_is_in_layer(server, from->at.directory) ||
	    folder_may_move(&from->place, &to->place))
		return 0;
	return verdict_enforce(server, from->at, VERDICT_PINNED);
}

static bool rename_commits_config(const struct server *server, const struct entry *from,
                                  const struct entry *to)
{
	return from->place.git == GIT_CONFIG_LOCK && from->place.traits == PLACE_NEW && S_ISREG(from->mode) &&
	       entry_judge(server, to, ACT_ARRIVE, from->mode) == VERDICT_IF_HARMLESS;
}

int guard_prepare_rename(struct server *server, struct entry_name from, struct entry_name to, bool exchanges)
{
	struct entry source;
	struct entry target;
	TRY(entry_examine(server, from, true, &source));
	TRY(entry_examine(server, to, exchanges, &target));
	if (!source.mode || source.place.traits & PLACE_HIDDEN)
		return -ENOENT;
	if (!exchanges && rename_commits_config(server, &source, &target)) {
		TRY(harmless_copy_replace(server, &source));
		return true;
	}

	TRY(mark_loss_check(server, from));
	TRY(move_check(server, &source, &target));
	if (target.mode)
		TRY(exchanges ? move_check(server, &target, &source) : removal_check(server, &target));
	return false;
}

void guard_finish_rename(struct server *server, struct entry_name from, struct entry_name to)
{
	struct gofer_attributes moved;
	if (!node_is_in_layer(server, to.directory) || !layer_name_is_reserved(from.name) ||
	    attributes_read(server, to.directory->fd, to.name, &moved) < 0)
		return;
	for (uint64_t i = 0; i < MIN(server->temporary_count, MAX_LAYER_TEMPORARIES); i++) {
		struct node *node = &server->nodes[server->temporaries[i]];
		if (node->in_use && node->root == to.directory->root && node->device == moved.device &&
		    node->inode == moved.inode)
			node->place = guard_place(server, to.directory, to.name);
	}
}

int guard_masked_copy(int fd)
{
	uint8_t *text;
	const size_t length = TRY(git_config_load(fd, &text));
	git_config_mask(text, length);
	OWNED(host_fd) copy = {TRY(host_call(SYS_memfd_create, "masked", MFD_CLOEXEC))};
	TRY(content_write(copy.number, text, length));
	return host_fd_take(&copy);
}
