/*
 * The Gofer's handles, of which there are far fewer than inodes. The least recently used is taken away, and
 * its inode gets a new one when needed, by walking to where it was last seen.
 */
#pragma once

#include "sentry/fs/gofer/inode.h"

MUST_CHECK int handle_pool_init(struct gofer_client *client);

/* A number for a request to assign. It then goes to one of the next three functions. */
uint32_t handle_reserve(struct gofer_client *client);
/* The Gofer did not assign it. */
void handle_cancel(struct gofer_client *client, uint32_t handle);
/* The Gofer may have assigned it, and nobody needs it. */
void handle_release(struct gofer_client *client, uint32_t handle);
/* The Gofer assigned it to this inode's file. */
void handle_adopt(struct gofer_inode *node, uint32_t handle);

/* Returns the handle, which is good for the current request, or -ESTALE if the file cannot be found again. */
MUST_CHECK int handle_get(struct gofer_inode *node);
/* The same. If that takes a walk, the file is opened for reading on the way, into `opened`. */
MUST_CHECK int handle_get_opening(struct gofer_inode *node, struct host_fd *opened);

/* Gets a handle and keeps it: for a file that is watched or has no name. -ENOSPC if too many are kept. */
MUST_CHECK int handle_pin(struct gofer_inode *node);
void handle_unpin(struct gofer_inode *node);
/* Pins it once, until handle_name_found. */
MUST_CHECK int handle_pin_nameless(struct gofer_inode *node);
void handle_name_found(struct gofer_inode *node);

/* Lets go of the inode's handle, if any, pinned or not. The Gofer hears of it with the next request. */
void handle_drop(struct gofer_inode *node);
void handle_releases_flush(struct gofer_client *client);

/* gofer_call, with this inode as the request's handle. */
MUST_CHECK int gofer_call_on(struct gofer_inode *node, struct gofer_request *request,
                             struct gofer_reply *reply);
