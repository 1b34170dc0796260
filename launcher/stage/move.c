#include "launcher/stage/move.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "gofer/rpc/layer.h"
#include "launcher/stage/content.h"

#define CHANGED "has changed on the host"

struct waiting_name {
	char text[sizeof LAYER_RESERVED_PREFIX "ffffffffffffffff-4294967295-out"];
};

static struct waiting_name waiting_name(const struct move *move, const char *direction)
{
	struct waiting_name name;
	snprintf(name.text, sizeof name.text, LAYER_RESERVED_PREFIX "%" PRIx64 "-%u-%s",
	         move->request->plan->tag, move->index, direction);
	return name;
}

/* The folders and names of one move. */
struct site {
	struct host_fd anchor;
	struct host_fd parent;
	const char *name;
	struct waiting_name incoming;
	struct waiting_name outgoing;
};

static void site_cleanup(struct site *site)
{
	host_fd_cleanup(&site->anchor);
	host_fd_cleanup(&site->parent);
}

int move_open_anchor(const struct move *move)
{
	char path[PATH_MAX];
	*(char *)mempcpy(path, move_step(move)->path, move_step(move)->anchor_length) = '\0';
	return disk_open_folder(move->request->host, path);
}

/* A folder that could not be opened has the error for its number, and every call on it fails. */
static struct site site_of(const struct move *move)
{
	const char *path = move_step(move)->path;
	return (struct site){.anchor = {move_open_anchor(move)},
	                     .parent = {disk_open_parent(move->request->host, path)},
	                     .name = disk_last_name(path),
	                     .incoming = waiting_name(move, "in"),
	                     .outgoing = waiting_name(move, "out")};
}

static int site_check(const struct site *site)
{
	return MIN(0, MIN(site->anchor.number, site->parent.number));
}

static const struct planned_file *goal_of(const struct move *move)
{
	return &move_step(move)->sides[move->request->goal];
}

static bool keeps_folder(const struct move *move)
{
	return S_ISDIR(move->found.st_mode) && S_ISDIR(goal_of(move)->mode);
}

static int content_open(const struct move *move, enum side side)
{
	return disk_force_open_file(move->request->plan_folder,
	                            plan_content_name(side, move_step(move)->sides[side].content_step).text);
}

/* Returns whether the host has this side. */
static int side_is_found(const struct move *move, const struct site *site, enum side side)
{
	const struct planned_file *file = &move_step(move)->sides[side];
	uint32_t differences = (move->found.st_mode ^ file->mode) & (S_IFMT | HARMLESS_MODE_BITS);
	if (S_ISDIR(file->mode) && move->request->resumes)
		differences &= ~S_IRWXU;
	if (differences)
		return false;
	if (S_ISLNK(file->mode)) {
		char target[PATH_MAX];
		TRY(disk_read_link(site->parent.number, site->name, target));
		return strcmp(target, file->target) == 0;
	}
	if (!S_ISREG(file->mode))
		return true;
	OWNED(host_fd) found = {TRY(disk_force_open_file(site->parent.number, site->name))};
	OWNED(host_fd) planned = {content_open(move, side)};
	return content_compare(found.number, TRY(planned.number));
}

/* Returns whether the folder holds a name that `plan`, which may be NULL, does not account for. */
static int folder_holds_more(int parent, const char *name, const struct plan *plan, const char *path)
{
	OWNED(host_fd) folder = {TRY(disk_open_folder(parent, name))};
	OWNED(disk_names) names = {0};
	TRY(disk_names_add(&names, folder.number));
	for (size_t i = 0; i < names.count; i++) {
		char child[PATH_MAX + NAME_MAX + 1];
		snprintf(child, sizeof child, "%s/%s", path, names.each[i]);
		if (!plan || !plan_has_path(plan, child))
			return true;
	}
	return false;
}

static bool changes_mode_only_for_access(const struct move *move)
{
	const struct planned_file *sides = move_step(move)->sides;
	return keeps_folder(move) && sides[SIDE_BEFORE].mode == sides[SIDE_AFTER].mode;
}

int move_observe(struct move *move, const char **conflict)
{
	const struct transition_request *request = move->request;
	OWNED(site) site = site_of(move);
	if (site.parent.number < 0 && !disk_error_is_absence(site.parent.number))
		return site.parent.number;
	TRY(disk_examine(site.parent.number, site.name, &move->found));
	const uint32_t mode = move->found.st_mode;
	if (S_ISDIR(mode) && disk_lacks_access(&move->found, S_IRWXU)) {
		TRY(disk_set_mode(site.parent.number, site.name, mode | S_IRWXU));
		move->is_widened = true;
	}

	move->is_due = !changes_mode_only_for_access(move) && !TRY(side_is_found(move, &site, request->goal));
	if (!move->is_due || (request->resumes && !mode && site.anchor.number >= 0))
		return 0;
	if (site.anchor.number < 0 || !TRY(side_is_found(move, &site, side_opposite(request->goal))))
		*conflict = CHANGED;
	else if (S_ISDIR(mode) && !keeps_folder(move) &&
	         TRY(folder_holds_more(site.parent.number, site.name, request->plan, move_step(move)->path)))
		*conflict = "holds new files on the host";
	return 0;
}

static int regular_write(const struct move *move, const struct site *site)
{
	OWNED(host_fd) from = {TRY(content_open(move, move->request->goal))};
	OWNED(host_fd) to = {disk_create_file(site->anchor.number, site->incoming.text)};
	TRY(to.number);
	TRY(content_duplicate(from.number, to.number));
	if (S_ISREG(move_step(move)->sides[SIDE_BEFORE].mode)) {
		OWNED(host_fd) original = {content_open(move, SIDE_BEFORE)};
		content_duplicate_acl(original.number, to.number);
	}
	return 0;
}

static int incoming_make(const struct move *move, const struct site *site)
{
	const struct planned_file *goal = goal_of(move);
	const int anchor = site->anchor.number;
	const char *name = site->incoming.text;
	if (S_ISREG(goal->mode))
		return regular_write(move, site);
	if (S_ISDIR(goal->mode))
		return host_call(SYS_mkdirat, anchor, name, S_IRWXU);
	if (S_ISLNK(goal->mode))
		return host_call(SYS_symlinkat, goal->target, anchor, name);
	return host_call(SYS_mknodat, anchor, name, (goal->mode & S_IFMT) | PRIVATE_FILE_MODE, 0);
}

/* A folder stays open to its owner until the end, and keeps a set-group-id bit that it has inherited. */
static int folder_set_mode(int parent, const char *name, uint32_t mode)
{
	struct stat now;
	TRY(disk_examine(parent, name, &now));
	mode = S_IFDIR | (mode & ALLPERMS) | (now.st_mode & S_ISGID);
	return !S_ISDIR(now.st_mode) || now.st_mode == mode ? 0 : disk_set_mode(parent, name, mode);
}

static int incoming_dress(const struct move *move, const struct site *site)
{
	const struct planned_file *goal = goal_of(move);
	const int anchor = site->anchor.number;
	const char *name = site->incoming.text;
	const bool has_owners =
	        host_call(SYS_fchownat, anchor, name, goal->user, goal->group, AT_SYMLINK_NOFOLLOW) == 0;
	if (!has_owners)
		IGNORE(host_call(SYS_fchownat, anchor, name, PLAN_ANY_OWNER, goal->group,
		                 AT_SYMLINK_NOFOLLOW));
	if (S_ISDIR(goal->mode))
		return folder_set_mode(anchor, name, goal->mode | S_IRWXU);
	if (!S_ISLNK(goal->mode))
		TRY(disk_set_mode(anchor, name, goal->mode & (has_owners ? ALLPERMS : HARMLESS_MODE_BITS)));
	const struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, goal->modify_time};
	return host_call(SYS_utimensat, anchor, name, times, AT_SYMLINK_NOFOLLOW);
}

static int incoming_link(const struct site *site, const struct move *first)
{
	OWNED(site) other = site_of(first);
	if (first->is_prepared)
		return host_call(SYS_linkat, other.anchor.number, other.incoming.text, site->anchor.number,
		                 site->incoming.text, 0);
	return host_call(SYS_linkat, other.parent.number, other.name, site->anchor.number,
	                 site->incoming.text, 0);
}

int move_prepare(struct move *move, const struct move *first_link)
{
	if (!move->is_due || !goal_of(move)->mode || keeps_folder(move))
		return 0;
	OWNED(site) site = site_of(move);
	TRY(site.anchor.number);
	move->is_prepared = true;
	if (first_link != move && incoming_link(&site, first_link) == 0)
		return 0;
	TRY(incoming_make(move, &site));
	return incoming_dress(move, &site);
}

/* Once a file has been moved aside, no program can open it any more, so this check has no gap. */
static int displaced_check(const struct move *move, const struct site *site, const char *name)
{
	const struct stat *found = &move->found;
	struct stat now;
	TRY(disk_examine(site->anchor.number, name, &now));
	if (S_ISDIR(now.st_mode))
		return !S_ISDIR(found->st_mode) || TRY(folder_holds_more(site->anchor.number, name, NULL, ""))
		               ? -ECANCELED
		               : 0;
	const bool is_same = now.st_ino == found->st_ino && now.st_mode == found->st_mode &&
	                     now.st_size == found->st_size &&
	                     format_time_compare(now.st_mtim, found->st_mtim) == 0;
	return is_same || move->request->forces ? 0 : -ECANCELED;
}

/* Some filesystems, NFS among them, take no flags. */
static int rename_onto_nothing(int from_folder, const char *from, int to_folder, const char *to)
{
	const int error = host_call(SYS_renameat2, from_folder, from, to_folder, to, RENAME_NOREPLACE);
	if (error != -EINVAL)
		return error == -EEXIST ? -ECANCELED : error;
	struct stat existing;
	TRY(disk_examine(to_folder, to, &existing));
	return existing.st_mode ? -ECANCELED : host_call(SYS_renameat, from_folder, from, to_folder, to);
}

static int old_file_clear(struct move *move, const struct site *site)
{
	TRY(rename_onto_nothing(site->parent.number, site->name, site->anchor.number, site->outgoing.text));
	move->is_cleared = true;
	return displaced_check(move, site, site->outgoing.text);
}

int move_clear(struct move *move)
{
	const uint32_t found = move->found.st_mode;
	const uint32_t goal = goal_of(move)->mode;
	if (!move->is_due || !found || (goal && S_ISDIR(found) == S_ISDIR(goal)))
		return 0;
	OWNED(site) site = site_of(move);
	TRY(site_check(&site));
	/* Not even force removes a file that the plan knows nothing of. */
	if (S_ISDIR(found) && TRY(folder_holds_more(site.parent.number, site.name, NULL, "")))
		return move->request->forces && !goal ? 0 : -ECANCELED;
	return old_file_clear(move, &site);
}

static int files_exchange(const struct site *site)
{
	return host_call(SYS_renameat2, site->anchor.number, site->incoming.text, site->parent.number,
	                 site->name, RENAME_EXCHANGE);
}

int move_place(struct move *move)
{
	if (!move->is_due || !goal_of(move)->mode)
		return 0;
	OWNED(site) site = site_of(move);
	TRY(site_check(&site));
	if (keeps_folder(move)) {
		TRY(folder_set_mode(site.parent.number, site.name, goal_of(move)->mode | S_IRWXU));
		move->is_widened = true;
		return 0;
	}
	if (move->found.st_mode && !move->is_cleared) {
		const int error = files_exchange(&site);
		move->is_exchanged = error == 0;
		if (error != -EINVAL)
			return error < 0 ? error : displaced_check(move, &site, site.incoming.text);
		TRY(old_file_clear(move, &site));
	}
	TRY(rename_onto_nothing(site.anchor.number, site.incoming.text, site.parent.number, site.name));
	move->is_placed = true;
	return 0;
}

int move_unplace(struct move *move)
{
	if (!move->is_exchanged && !move->is_placed)
		return 0;
	OWNED(site) site = site_of(move);
	if (move->is_exchanged)
		return files_exchange(&site);
	return rename_onto_nothing(site.parent.number, site.name, site.anchor.number, site.incoming.text);
}

int move_unclear(struct move *move)
{
	if (!move->is_cleared)
		return 0;
	OWNED(site) site = site_of(move);
	return rename_onto_nothing(site.anchor.number, site.outgoing.text, site.parent.number, site.name);
}

/* A waiting folder is empty, unless a host program has just put something in it, and then it stays. */
static int waiting_remove(int anchor, const char *name)
{
	struct stat status;
	TRY(disk_examine(anchor, name, &status));
	if (!status.st_mode)
		return 0;
	const int error = host_call(SYS_unlinkat, anchor, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
	return error == -ENOTEMPTY ? 0 : error;
}

int move_remove_litter(const struct move *move)
{
	if (!move->request->resumes && !move->is_prepared && !move->is_cleared)
		return 0;
	OWNED(host_fd) anchor = {move_open_anchor(move)};
	TRY(waiting_remove(anchor.number, waiting_name(move, "in").text));
	return waiting_remove(anchor.number, waiting_name(move, "out").text);
}

int move_finish(const struct move *move, bool has_succeeded)
{
	const struct planned_file *goal = goal_of(move);
	const bool gets_goal =
	        has_succeeded && S_ISDIR(goal->mode) && (move->is_due || move->request->resumes);
	if (!gets_goal && !move->is_widened)
		return 0;
	OWNED(host_fd) parent = {disk_open_parent(move->request->host, move_step(move)->path)};
	return folder_set_mode(parent.number, disk_last_name(move_step(move)->path),
	                       gets_goal ? goal->mode : move->found.st_mode);
}
