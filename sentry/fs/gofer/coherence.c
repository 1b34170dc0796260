#include "sentry/fs/gofer/coherence.h"

#include <string.h>
#include <sys/epoll.h>

#include "base/math.h"
#include "sentry/fs/gofer/attributes.h"
#include "sentry/fs/gofer/file.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/fs/gofer/listing.h"
#include "sentry/kernel/kernel.h"
#include "sentry/vfs/notify_mark.h"

/* So that short and idle sandboxes take none of the user's 128 inotify instances. */
#define TRIPS_BEFORE_ANY_WATCH 100
#define TRIPS_BEFORE_DIRECTORY_WATCH 3
/* The host's limit, of 8192 or more, is shared by all the user's programs. */
#define MAX_CACHE_WATCHES 2048

#define REPORT_BUFFER_BYTES 4096
/* Enough for a full queue. It keeps a host program that never pauses from holding the kernel. */
#define MAX_READS_AT_ONCE 1200

/* The host's cookies are kept apart from the VFS's, which count up from 1. */
#define HOST_COOKIE_BIT 0x80000000U

#define NAME_EVENTS (LX_IN_CREATE | LX_IN_DELETE | LX_IN_MOVED_FROM | LX_IN_MOVED_TO)

/* Two roots may show one host directory, which has one watch. */
static int watch_compare(const struct gofer_inode *a, const struct gofer_inode *b)
{
	return a->watch != b->watch ? COMPARE(a->watch, b->watch)
	                            : COMPARE((uintptr_t)a->inode.filesystem, (uintptr_t)b->inode.filesystem);
}

DEFINE_TREE(watch_tree, gofer_inode, watch_link, watch_compare)

int64_t coherence_stamp(const struct gofer_client *client)
{
	return client->coherence.now;
}

bool coherence_holds(const struct gofer_inode *scope, int64_t stamp)
{
	const struct coherence *coherence = &gofer_client_of(scope)->coherence;
	if (stamp == coherence->now)
		return true;
	if (stamp == 0 || coherence->now - stamp > COHERENCE_TRUST_NS)
		return false;
	return gofer_inode_is_public(scope) ||
	       (scope->trusted_since && stamp >= MAX(scope->trusted_since, coherence->trusted_since));
}

bool coherence_lasts(const struct gofer_inode *directory)
{
	return gofer_inode_is_public(directory) || directory->trusted_since;
}

void coherence_watch_lost(struct gofer_inode *node)
{
	if (!node->watch)
		return;
	struct coherence *coherence = &gofer_client_of(node)->coherence;
	RB_REMOVE(watch_tree, &coherence->watched, node);
	coherence->watch_count--;
	node->watch = 0;
	node->trusted_since = 0;
	node->unwatched_trips = 0;
}

static int watch_record(struct gofer_inode *node, int32_t watch, bool reports_all)
{
	struct coherence *coherence = &gofer_client_of(node)->coherence;
	if (coherence->reports.fd < 0 || watch <= 0)
		return -EMFILE;
	if (node->watch)
		return 0;
	node->watch = watch;
	if (RB_INSERT(watch_tree, &coherence->watched, node)) {
		node->watch = 0;
		return -ESTALE;
	}
	coherence->watch_count++;
	node->trusted_since = reports_all ? ++coherence->now : 0;
	return 0;
}

static int watch_add(struct gofer_inode *node)
{
	struct coherence *coherence = &gofer_client_of(node)->coherence;
	if (node->watch)
		return 0;
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	TRY(gofer_call_on(node, &(struct gofer_request){.kind = GOFER_WATCH}, &reply));
	if (coherence->reports.fd < 0)
		coherence->reports.fd = host_fd_take(&reply.attached);

	int32_t watch;
	bool reports_all;
	TRY(reader_i32(&reply.reader, &watch));
	TRY(reader_bool(&reply.reader, &reports_all));
	return watch_record(node, watch, reports_all);
}

static bool watch_is_affordable(const struct gofer_inode *directory)
{
	const struct coherence *coherence = &gofer_client_of(directory)->coherence;
	return !gofer_inode_is_public(directory) && !coherence->watches_refused &&
	       coherence->watch_count < MAX_CACHE_WATCHES;
}

void coherence_consider_watch(struct gofer_inode *directory)
{
	struct coherence *coherence = &gofer_client_of(directory)->coherence;
	if (directory->watch || !watch_is_affordable(directory))
		return;
	directory->unwatched_trips++;
	if (++coherence->unwatched_trips < TRIPS_BEFORE_ANY_WATCH ||
	    directory->unwatched_trips < TRIPS_BEFORE_DIRECTORY_WATCH)
		return;

	const int error = watch_add(directory);
	directory->unwatched_trips = 0;
	coherence->watches_refused = error == -EMFILE || error == -ENOSPC;
}

static bool watching_has_begun(const struct gofer_inode *node)
{
	const struct coherence *coherence = &gofer_client_of(node)->coherence;
	return coherence->reports.fd >= 0 && coherence->unwatched_trips >= TRIPS_BEFORE_ANY_WATCH;
}

uint32_t coherence_flag_for_listing(struct gofer_inode *directory)
{
	if (directory->watch || !watch_is_affordable(directory))
		return 0;
	if (watching_has_begun(directory))
		return GOFER_WATCH_FIRST;
	directory->unwatched_trips = TRIPS_BEFORE_DIRECTORY_WATCH;
	coherence_consider_watch(directory);
	return 0;
}

uint32_t coherence_flag_for_new_directory(const struct gofer_inode *parent)
{
	return watching_has_begun(parent) && watch_is_affordable(parent) ? GOFER_WATCH_FIRST : 0;
}

int watched_state_decode(struct reader *reader, struct watched_state *out)
{
	TRY(reader_i32(reader, &out->watch));
	TRY(reader_bool(reader, &out->reports_all));
	return gofer_attributes_decode(reader, &out->host);
}

void coherence_watch_accept(struct gofer_inode *directory, const struct watched_state *state)
{
	/* Without the watch, the rest of the reply holds for this syscall only. */
	IGNORE(watch_record(directory, state->watch, state->reports_all));
	attributes_store(directory, &state->host, coherence_stamp(gofer_client_of(directory)));
}

static bool report_is_own(struct own_change *change, const struct gofer_inode *node,
                          const struct notification *report)
{
	if (!change)
		return false;
	if (!report->name)
		return report->mask & change->events && (node == change->node || node == change->other_node);
	for (size_t i = 0; i < ARRAY_SIZE(change->names); i++) {
		struct own_name *own = &change->names[i];
		if (own->directory == node && report->mask & own->events &&
		    strcmp(own->name, report->name) == 0) {
			own->events &= ~(report->mask & NAME_EVENTS);
			return true;
		}
	}
	return false;
}

/* A file reports the change of its link count. A directory's removal shows only in its parent. */
static bool report_hints_deletion(const struct gofer_inode *subject, const struct notification *report)
{
	if (gofer_inode_is_directory(subject))
		return report->name && report->mask & (LX_IN_DELETE | LX_IN_MOVED_TO);
	return !report->name && report->mask & LX_IN_ATTRIB;
}

/* The Gofer's handle keeps a deleted file alive, so the host never reports its end. */
static void deletion_pass_on(struct gofer_inode *node)
{
	if (!node->observed || attributes_fetch(node) < 0)
		return;
	if (node->inode.attributes.links == 0 && node->open_count == 0)
		notify_inode_gone(&node->inode);
}

static void caches_update(struct gofer_inode *node, struct gofer_inode *subject,
                          const struct notification *report)
{
	if (report->name)
		listing_outdate(node, report->name);
	if (report->mask & NAME_EVENTS) {
		listing_drop(node);
		const int64_t now = ++gofer_client_of(node)->coherence.now;
		if (node->trusted_since)
			node->trusted_since = now;
	}
	if (!subject)
		return;
	subject->attributes_stamp = 0;
	if (report->mask & LX_IN_ATTRIB)
		subject->name_stamp = 0;
	if (report->mask & (LX_IN_DELETE | LX_IN_MOVED_TO) && subject->open_count == 0)
		descriptors_drop(subject);
}

/* The file that the report is about, as a new reference, or NULL if it has no record. */
static struct gofer_inode *report_subject(struct gofer_inode *node, const struct notification *report)
{
	if (!report->name)
		return gofer_inode_ref(node);
	struct gofer_inode *child = gofer_child_find(node, report->name);
	return child ? gofer_inode_ref(child) : NULL;
}

/* The host reports changes of hidden files too, such as each line of an audit log. */
static bool report_is_of_hidden_name(struct gofer_inode *node, const struct notification *report)
{
	if (!report->name || !node->observed || node->handle == NO_HANDLE)
		return false;
	struct gofer_request request = {.kind = GOFER_WALK,
	                                .flags = GOFER_WALK_ASK_HIDDEN,
	                                .step_count = 1,
	                                .steps = {{.name = report->name}}};
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	bool is_hidden;
	return gofer_call_on(node, &request, &reply) == 0 && reader_bool(&reply.reader, &is_hidden) == 0 &&
	       is_hidden;
}

static void report_apply(struct gofer_inode *node, const struct notification *report)
{
	OWNED(gofer_inode) *subject = report_subject(node, report);
	if (!subject && report_is_of_hidden_name(node, report))
		return;
	if (report->mask & LX_IN_CLOSE_WRITE && subject && subject->expects_own_close) {
		/* If both are watched, the file's own report follows its directory's. */
		subject->expects_own_close = report->name && subject->watch;
		return;
	}

	caches_update(node, subject, report);
	if (report->mask & LX_IN_IGNORED) {
		coherence_watch_lost(node);
		return;
	}
	if (report->mask & LX_IN_ALL_EVENTS & ~LX_IN_DELETE_SELF)
		notify_outside(&node->inode, report);
	if (subject && report_hints_deletion(subject, report))
		deletion_pass_on(subject);
}

/* The first watched inode at or after this place in the tree's order, as a new reference. */
static struct gofer_inode *watched_next(struct coherence *coherence, int32_t watch, uintptr_t after)
{
	struct gofer_inode key;
	key.watch = watch;
	key.inode.filesystem = (struct filesystem *)(after + 1);
	struct gofer_inode *node = RB_NFIND(watch_tree, &coherence->watched, &key);
	return node ? gofer_inode_ref(node) : NULL;
}

static void report_route(struct coherence *coherence, int32_t watch, const struct notification *report,
                         struct own_change *change)
{
	/* A lost report may have been for any watch. */
	const bool lost = report->mask & LX_IN_Q_OVERFLOW;
	if (lost)
		coherence->trusted_since = ++coherence->now;

	for (uintptr_t after = 0;;) {
		OWNED(gofer_inode) *node = watched_next(coherence, watch, after);
		if (!node || (!lost && node->watch != watch))
			return;
		watch = node->watch;
		after = (uintptr_t)node->inode.filesystem;
		if (lost)
			notify_outside(&node->inode, report);
		else if (!report_is_own(change, node, report))
			report_apply(node, report);
	}
}

static int report_decode(struct reader *reader, int32_t *watch, struct notification *out)
{
	struct notification report = {0};
	struct bytes name;
	TRY(reader_i32(reader, watch));
	TRY(reader_u32(reader, &report.mask));
	TRY(reader_u32(reader, &report.cookie));
	TRY(reader_blob(reader, &name));
	if (name.length) {
		report.name = (const char *)name.data;
		if (name.data[name.length - 1] != '\0' || !gofer_name_is_valid(report.name))
			return -EBADMSG;
	}
	if (report.cookie)
		report.cookie |= HOST_COOKIE_BIT;
	*out = report;
	return 0;
}

static void reports_read(struct coherence *coherence, struct own_change *change)
{
	const size_t longest_report = sizeof(struct lx_inotify_event) + GOFER_MAX_NAME_BYTES + 1;
	if (coherence->reports.fd < 0)
		return;
	for (unsigned i = 0; i < MAX_READS_AT_ONCE; i++) {
		uint8_t buffer[REPORT_BUFFER_BYTES];
		const long length = host_call(SYS_read, coherence->reports.fd, buffer, sizeof buffer);
		if (length <= 0)
			return;
		struct reader reader = reader_over((struct bytes){buffer, length});
		int32_t watch;
		struct notification report;
		while (report_decode(&reader, &watch, &report) == 0)
			report_route(coherence, watch, &report, change);
		if (length + longest_report <= sizeof buffer)
			return;
	}
	coherence->trusted_since = ++coherence->now;
}

void coherence_catch_up(struct gofer_client *client)
{
	struct coherence *coherence = &client->coherence;
	if (coherence->syscall_count == kernel.syscall_count)
		return;
	const int64_t now = monotonic_now_ns();
	coherence->syscall_count = kernel.syscall_count;
	coherence->now = MAX(coherence->now + 1, now);
	reports_read(coherence, NULL);
}

void coherence_discount(struct gofer_client *client, struct own_change *change)
{
	reports_read(&client->coherence, change);
}

void coherence_discount_on(struct gofer_inode *node, uint32_t events)
{
	struct coherence *coherence = &gofer_client_of(node)->coherence;
	if (node->parent)
		listing_outdate(node->parent, node->name);
	/* Its remaining names may be in any listing, and the host reports no change through a lost name. */
	else if (node->inode.attributes.links > 0 && !gofer_inode_is_root(node))
		coherence->trusted_since = ++coherence->now;
	if (!node->watch && !(node->parent && node->parent->watch))
		return;
	struct own_change change = {
	        .events = events, .node = node, .names = {{node->parent, node->name, events}}};
	coherence_discount(gofer_client_of(node), &change);
}

bool coherence_is_observed(const struct gofer_inode *node)
{
	return node->observed || (node->parent && node->parent->observed);
}

static void reports_ready(struct host_watch *watch, UNUSED uint32_t events)
{
	reports_read(CONTAINER_OF(watch, struct coherence, reports), NULL);
}

void coherence_init(struct gofer_client *client)
{
	client->coherence = (struct coherence){.now = monotonic_now_ns(), .reports = {-1, reports_ready}};
}

void coherence_stop(struct gofer_client *client)
{
	struct coherence *coherence = &client->coherence;
	if (coherence->observed_count)
		host_watch_remove(&coherence->reports);
	host_close(coherence->reports.fd);
	coherence->reports.fd = -1;
}

/* The events thread listens only while the workload does, so that nothing else wakes an idle sandbox. */
static int listening_start(struct gofer_inode *node)
{
	struct coherence *coherence = &gofer_client_of(node)->coherence;
	TRY(watch_add(node));
	if (coherence->reports.fd < 0)
		return -EIO;
	if (coherence->observed_count == 0)
		TRY(host_watch_add(&coherence->reports, EPOLLIN));
	coherence->observed_count++;
	return 0;
}

static int observation_start(struct gofer_inode *node)
{
	coherence_catch_up(gofer_client_of(node));
	TRY(handle_pin(node));
	const int error = listening_start(node);
	if (error < 0) {
		handle_unpin(node);
		return error == -EMFILE ? -ENOSPC : error;
	}
	node->observed = true;

	/* The removal of a directory shows only in its parent. */
	if (gofer_inode_is_directory(node) && node->parent && handle_pin(node->parent) == 0) {
		node->observed_parent = gofer_inode_ref(node->parent);
		IGNORE(watch_add(node->observed_parent));
	}
	return 0;
}

static void observation_stop(struct gofer_inode *node)
{
	struct coherence *coherence = &gofer_client_of(node)->coherence;
	node->observed = false;
	if (--coherence->observed_count == 0 && coherence->reports.fd >= 0)
		host_watch_remove(&coherence->reports);
	handle_unpin(node);
	if (node->observed_parent) {
		handle_unpin(node->observed_parent);
		gofer_inode_unref(TAKE(node->observed_parent));
	}
}

int gofer_observe(struct inode *inode, bool observed)
{
	struct gofer_inode *node = gofer_inode_of(inode);
	if (gofer_inode_is_public(node))
		return 0;
	if (observed)
		return observation_start(node);
	observation_stop(node);
	return 0;
}
