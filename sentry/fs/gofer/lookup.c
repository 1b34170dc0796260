#include "sentry/fs/gofer/lookup.h"

#include <string.h>

#include "base/memory.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/file.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/fs/gofer/listing.h"

/* One request for several names, and what came of it. */
struct walk {
	struct gofer_request request;
	char names[GOFER_MAX_STEPS][GOFER_MAX_NAME_BYTES + 1];
	struct gofer_attributes found[GOFER_MAX_STEPS];
	unsigned found_count;
	const char *link_target; /* in the reply, if the last of those is a symlink */
	int32_t stopped_by;      /* the error of the step after those, or 0 */
};

void lookahead_clear(struct gofer_client *client)
{
	struct lookahead *lookahead = &client->lookahead;
	lookahead->ends_in_miss = false;
	while (lookahead->count)
		gofer_inode_unref(lookahead->inodes[--lookahead->count]);
}

static bool lookahead_has_miss(const struct gofer_inode *directory, const char *name)
{
	const struct gofer_client *client = gofer_client_of(directory);
	const struct lookahead *lookahead = &client->lookahead;
	return lookahead->ends_in_miss && lookahead->stamp == coherence_stamp(client) &&
	       lookahead->inodes[lookahead->count - 1] == directory &&
	       strcmp(lookahead->missing_name, name) == 0;
}

/* Returns whether the steps reach the end of the path. */
static bool walk_plan(struct walk *walk, const struct lookup *lookup)
{
	struct gofer_request *request = &walk->request;
	*request = (struct gofer_request){
	        .kind = GOFER_WALK, .step_count = 1, .steps = {{.name = lookup->name}}};
	const char *rest = lookup->rest ? lookup->rest : "";
	while (*rest == '/' && request->step_count < GOFER_MAX_STEPS) {
		rest += strspn(rest, "/");
		const size_t length = strcspn(rest, "/");
		if (length > GOFER_MAX_NAME_BYTES)
			return false;
		char *name = walk->names[request->step_count];
		memcpy(name, rest, length);
		name[length] = '\0';
		if (!gofer_name_is_valid(name))
			return false;
		request->steps[request->step_count++].name = name;
		rest += length;
	}
	return *rest == '\0';
}

static int walk_decode(struct walk *walk, struct reader *reader)
{
	while (walk->found_count < walk->request.step_count && reader->rest.length) {
		TRY(gofer_status_decode(reader, &walk->stopped_by));
		if (walk->stopped_by < 0)
			return 0;
		struct gofer_attributes *host = &walk->found[walk->found_count];
		TRY(gofer_attributes_decode(reader, host));
		if (S_ISLNK(host->mode))
			TRY(reader_string(reader, &walk->link_target));
		walk->found_count++;
		if (!S_ISDIR(host->mode))
			return 0;
	}
	return walk->found_count ? 0 : -EBADMSG;
}

static int step_record(struct gofer_inode *directory, struct gofer_step step,
                       const struct gofer_attributes *host)
{
	struct gofer_client *client = gofer_client_of(directory);
	OWNED(gofer_inode) *node = NULL;
	TRY(gofer_inode_get(gofer_filesystem_of(directory), host, coherence_stamp(client), &node));
	TRY(gofer_inode_place(node, directory, step.name, coherence_stamp(client)));
	handle_adopt(node, step.new_handle);
	client->lookahead.inodes[client->lookahead.count++] = TAKE(node);
	return 0;
}

static int link_target_store(struct gofer_inode *node, const char *target)
{
	if (strlen(target) > GOFER_MAX_TEXT_BYTES)
		return -EBADMSG;
	memory_free(node->link_target);
	node->link_target = memory_copy_string(target);
	return node->link_target ? 0 : -ENOMEM;
}

/* Fills the lookahead, and disposes of every step's handle. Returns the outcome of the first step. */
static int walk_record(struct gofer_inode *directory, const struct walk *walk)
{
	struct gofer_client *client = gofer_client_of(directory);
	struct lookahead *lookahead = &client->lookahead;
	const struct gofer_step *steps = walk->request.steps;
	int error = 0;
	for (unsigned i = 0; i < walk->found_count; i++) {
		if (error == 0)
			error = step_record(i ? lookahead->inodes[i - 1] : directory, steps[i],
			                    &walk->found[i]);
		if (error < 0)
			handle_release(client, steps[i].new_handle);
	}
	for (unsigned i = walk->found_count; i < walk->request.step_count; i++)
		handle_cancel(client, steps[i].new_handle);

	if (lookahead->count == 0)
		return error < 0 ? error : walk->stopped_by;
	lookahead->ends_in_miss = error == 0 && walk->stopped_by == -ENOENT;
	if (lookahead->ends_in_miss) {
		const char *name = steps[walk->found_count].name;
		memcpy(lookahead->missing_name, name, strlen(name) + 1);
		lookahead->stamp = coherence_stamp(client);
	}
	return 0;
}

static int lookup_by_walk(struct gofer_inode *directory, const struct lookup *lookup,
                          struct gofer_inode **out)
{
	struct gofer_client *client = gofer_client_of(directory);
	struct walk walk;
	struct gofer_request *request = &walk.request;
	walk.found_count = 0;
	walk.stopped_by = 0;
	walk.link_target = NULL;
	/* A system file that is looked up for the first time is mostly about to be read. */
	if (walk_plan(&walk, lookup) && gofer_inode_is_public(directory))
		request->flags = request->step_count > 1 || !gofer_child_find(directory, lookup->name)
		                         ? GOFER_OPEN_READ
		                         : 0;

	lookahead_clear(client);
	request->handle = TRY(handle_get(directory));
	for (unsigned i = 0; i < request->step_count; i++)
		request->steps[i].new_handle = handle_reserve(client);

	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	int error = gofer_call(client, request, &reply);
	if (error == 0)
		error = walk_decode(&walk, &reply.reader);
	if (error < 0)
		walk.stopped_by = error;
	/* Recording may send releases, whose reply takes this one's place. */
	SCOPED char *link_target =
	        walk.link_target && walk.link_target[0] ? memory_copy_string(walk.link_target) : NULL;
	TRY(walk_record(directory, &walk));

	if (link_target && client->lookahead.count == walk.found_count)
		IGNORE(link_target_store(client->lookahead.inodes[walk.found_count - 1], link_target));
	if (client->lookahead.count == request->step_count)
		descriptor_offer_reader(client->lookahead.inodes[request->step_count - 1], &reply.attached);
	*out = gofer_inode_ref(client->lookahead.inodes[0]);
	return 0;
}

/* Fails with -EAGAIN if the listing cannot tell. */
static int lookup_by_listing(struct gofer_inode *directory, struct lookup *lookup, struct gofer_inode **out)
{
	int64_t stamp;
	const struct gofer_attributes *host;
	TRY(listing_find(directory, lookup->name, &host, &stamp));
	if (!host) {
		lookup->stamp = stamp;
		return -ENOENT;
	}

	/* Changes within a directory, or through a file's other names, leave this entry standing. */
	struct gofer_filesystem *filesystem = gofer_filesystem_of(directory);
	const bool may_be_outdated =
	        S_ISDIR(host->mode) ? gofer_inode_find(filesystem, host) != NULL : host->link_count > 1;
	if (host->link_count == 0 || (may_be_outdated && !gofer_inode_is_public(directory)))
		return -EAGAIN;

	OWNED(gofer_inode) *node = NULL;
	TRY(gofer_inode_get(filesystem, host, stamp, &node));
	TRY(gofer_inode_place(node, directory, lookup->name, stamp));
	*out = TAKE(node);
	return 0;
}

static int name_find(struct gofer_inode *directory, struct lookup *lookup, struct gofer_inode **out)
{
	struct gofer_inode *child = gofer_child_find(directory, lookup->name);
	if (child && coherence_holds(directory, child->name_stamp)) {
		*out = gofer_inode_ref(child);
		return 0;
	}
	if (lookahead_has_miss(directory, lookup->name))
		return -ENOENT;
	const int listed = lookup_by_listing(directory, lookup, out);
	if (listed != -EAGAIN)
		return listed;

	const int error = lookup_by_walk(directory, lookup, out);
	/* In a public root a walk that finds a file also opens it, which no listing would save. */
	if (error == -ENOENT ||
	    (error == 0 && !S_ISDIR((*out)->inode.attributes.mode) && !gofer_inode_is_public(directory)))
		listing_consider(directory);
	return error;
}

int gofer_lookup(struct inode *directory, struct lookup *lookup, struct inode **out)
{
	struct gofer_inode *parent = gofer_inode_of(directory);
	coherence_catch_up(gofer_client_of(parent));
	coherence_consider_watch(parent);
	lookup->stamp = coherence_stamp(gofer_client_of(parent));

	struct gofer_inode *node;
	const int error = name_find(parent, lookup, &node);
	if (error == -ENOENT || error == -ESTALE) {
		gofer_child_forget(parent, lookup->name);
		return -ENOENT;
	}
	TRY(error);
	*out = &node->inode;
	return 0;
}

bool gofer_revalidate(struct inode *directory, struct lookup *lookup, struct inode *cached)
{
	struct gofer_inode *parent = gofer_inode_of(directory);
	coherence_catch_up(gofer_client_of(parent));
	if (!cached)
		return coherence_holds(parent, lookup->stamp);
	const struct gofer_inode *node = gofer_inode_of(cached);
	return node->parent == parent && coherence_holds(parent, node->name_stamp) &&
	       strcmp(node->name, lookup->name) == 0;
}

uint64_t gofer_present_stamp(struct inode *directory)
{
	return coherence_stamp(gofer_client_of(gofer_inode_of(directory)));
}

int gofer_read_link(struct inode *inode, struct text *target)
{
	struct gofer_inode *node = gofer_inode_of(inode);
	if (!node->link_target) {
		OWNED(gofer_reply) reply = GOFER_NO_REPLY;
		const char *text;
		TRY(gofer_call_on(node, &(struct gofer_request){.kind = GOFER_READ_LINK}, &reply));
		TRY(reader_string(&reply.reader, &text));
		TRY(link_target_store(node, text));
	}
	text_append(target, bytes_of_string(node->link_target));
	return text_status(target);
}
