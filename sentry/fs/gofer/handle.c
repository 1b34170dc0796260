#include "sentry/fs/gofer/handle.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/gofer/attributes.h"
#include "sentry/fs/gofer/coherence.h"

int handle_pool_init(struct gofer_client *client)
{
	/* A request has two inodes at most, so one walk must not be able to evict the other's handle. */
	const uint32_t available = client->greeting.handle_count - client->greeting.root_count;
	if (available < 4 * GOFER_MAX_STEPS)
		return -EBADMSG;

	struct handle_pool *pool = &client->handles;
	TAILQ_INIT(&pool->evictable.inodes);
	pool->evictable_limit = (available - GOFER_MAX_STEPS) / 2;
	pool->pinned_limit = pool->evictable_limit;
	pool->next_unused = client->greeting.root_count;
	pool->free_numbers = memory_alloc_uninitialised(available * sizeof *pool->free_numbers);
	return pool->free_numbers ? 0 : -ENOMEM;
}

uint32_t handle_reserve(struct gofer_client *client)
{
	struct handle_pool *pool = &client->handles;
	/* Evicting here, before the request, leaves the reply's buffer alone. */
	while (pool->evictable.count >= pool->evictable_limit)
		handle_drop(TAILQ_FIRST(&pool->evictable.inodes));
	if (pool->free_count)
		return pool->free_numbers[--pool->free_count];
	CHECK(pool->next_unused < client->greeting.handle_count);
	return pool->next_unused++;
}

void handle_cancel(struct gofer_client *client, uint32_t handle)
{
	client->handles.free_numbers[client->handles.free_count++] = handle;
}

void handle_releases_flush(struct gofer_client *client)
{
	IGNORE(gofer_call(client, &(struct gofer_request){.kind = GOFER_RELEASE}, NULL));
}

void handle_release(struct gofer_client *client, uint32_t handle)
{
	struct handle_pool *pool = &client->handles;
	if (pool->release_count == GOFER_MAX_RELEASES)
		handle_releases_flush(client);
	pool->releases[pool->release_count++] = handle;
	handle_cancel(client, handle);
}

static void evictable_add(struct gofer_inode *node)
{
	struct inode_queue *queue = &gofer_client_of(node)->handles.evictable;
	TAILQ_INSERT_TAIL(&queue->inodes, node, handle_link);
	queue->count++;
}

static void evictable_remove(struct gofer_inode *node)
{
	struct inode_queue *queue = &gofer_client_of(node)->handles.evictable;
	TAILQ_REMOVE(&queue->inodes, node, handle_link);
	queue->count--;
}

static void handle_touch(struct gofer_inode *node)
{
	if (node->pins || gofer_inode_is_root(node))
		return;
	evictable_remove(node);
	evictable_add(node);
}

void handle_adopt(struct gofer_inode *node, uint32_t handle)
{
	if (node->handle != NO_HANDLE) {
		handle_release(gofer_client_of(node), handle);
		handle_touch(node);
		return;
	}
	node->handle = handle;
	evictable_add(node);
}

void handle_drop(struct gofer_inode *node)
{
	if (node->handle == NO_HANDLE || gofer_inode_is_root(node))
		return;
	struct gofer_client *client = gofer_client_of(node);
	if (node->pins)
		client->handles.pinned_count--;
	else
		evictable_remove(node);
	node->pins = 0;
	coherence_watch_lost(node);
	handle_release(client, node->handle);
	node->handle = NO_HANDLE;
}

/* The inodes from just below the nearest ancestor with a handle towards `node`. Returns how many. */
static int chain_collect(struct gofer_inode *node, struct gofer_inode *chain[GOFER_MAX_STEPS])
{
	size_t missing = 0;
	for (const struct gofer_inode *at = node; at->handle == NO_HANDLE; at = at->parent) {
		if (!at->parent)
			return -ESTALE;
		missing++;
	}
	const int count = MIN(missing, GOFER_MAX_STEPS);
	for (struct gofer_inode *at = node; missing > 0; at = at->parent)
		if (--missing < GOFER_MAX_STEPS)
			chain[missing] = at;
	return count;
}

static int step_confirm(struct reader *reader, struct gofer_inode *node)
{
	int32_t status;
	struct gofer_attributes host;
	TRY(gofer_status_decode(reader, &status));
	if (status < 0 && status != -ENOENT)
		return status;
	if (status == 0)
		TRY(gofer_attributes_decode(reader, &host));
	if (status == -ENOENT || !gofer_inode_is(node, &host)) {
		node->name_stamp = 0;
		return -ESTALE;
	}
	node->name_stamp = coherence_stamp(gofer_client_of(node));
	attributes_store(node, &host, node->name_stamp);
	return 0;
}

/* Gives handles to the topmost few of the inodes on the way to `node`. */
static int chain_walk(struct gofer_inode *node, struct host_fd *opened)
{
	struct gofer_client *client = gofer_client_of(node);
	struct gofer_inode *chain[GOFER_MAX_STEPS];
	const int count = TRY(chain_collect(node, chain));
	CHECK(count > 0);
	handle_touch(chain[0]->parent);

	struct gofer_request request = {.kind = GOFER_WALK,
	                                .handle = chain[0]->parent->handle,
	                                .flags = opened && chain[count - 1] == node ? GOFER_OPEN_READ : 0,
	                                .step_count = count};
	for (int i = 0; i < count; i++)
		request.steps[i] = (struct gofer_step){chain[i]->name, handle_reserve(client)};

	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	int error = gofer_call(client, &request, &reply);
	for (int i = 0; i < count; i++) {
		if (error == 0)
			error = step_confirm(&reply.reader, chain[i]);
		if (error == 0)
			handle_adopt(chain[i], request.steps[i].new_handle);
		else
			handle_release(client, request.steps[i].new_handle);
	}
	if (error == 0 && opened && request.flags)
		opened->number = host_fd_take(&reply.attached);
	return error;
}

int handle_get_opening(struct gofer_inode *node, struct host_fd *opened)
{
	while (node->handle == NO_HANDLE)
		TRY(chain_walk(node, opened));
	handle_touch(node);
	return node->handle;
}

int handle_get(struct gofer_inode *node)
{
	return handle_get_opening(node, NULL);
}

int handle_pin(struct gofer_inode *node)
{
	struct handle_pool *pool = &gofer_client_of(node)->handles;
	if (gofer_inode_is_root(node))
		return 0;
	if (node->pins == 0) {
		if (pool->pinned_count == pool->pinned_limit)
			return -ENOSPC;
		TRY(handle_get(node));
		evictable_remove(node);
		pool->pinned_count++;
	}
	node->pins++;
	return 0;
}

void handle_unpin(struct gofer_inode *node)
{
	if (gofer_inode_is_root(node) || --node->pins > 0)
		return;
	struct handle_pool *pool = &gofer_client_of(node)->handles;
	pool->pinned_count--;
	if (pool->evictable.count >= pool->evictable_limit)
		handle_drop(TAILQ_FIRST(&pool->evictable.inodes));
	evictable_add(node);
}

int handle_pin_nameless(struct gofer_inode *node)
{
	if (!node->pinned_as_nameless)
		TRY(handle_pin(node));
	node->pinned_as_nameless = true;
	return 0;
}

void handle_name_found(struct gofer_inode *node)
{
	if (node->pinned_as_nameless)
		handle_unpin(node);
	node->pinned_as_nameless = false;
}

int gofer_call_on(struct gofer_inode *node, struct gofer_request *request, struct gofer_reply *reply)
{
	request->handle = TRY(handle_get(node));
	return gofer_call(gofer_client_of(node), request, reply);
}
