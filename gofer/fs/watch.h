/*
 * The host's inotify, on behalf of the Sentry, which reads the reports itself. Handles of one file share a
 * watch.
 */
#pragma once

#include "gofer/fs/server.h"

/* Tries to watch the node's file, and writes the outcome as a reply's `watch`. */
void watch_append(struct server *server, struct node *node, struct writer *reply);
/* The node no longer needs its watch, if it has one. */
void watch_release(struct server *server, struct node *node);

/* Before confinement: gets what watches_abandon needs, if the host allows. */
void watches_prepare(struct server *server);
/* Before exit: leaves the closing of the inotify instance to the host's kernel. */
void watches_abandon(struct server *server);
