/* The Gofer's end of a channel: see gofer/rpc/network.h. The Sentry's frames and ids are distrusted. */
#pragma once

#include "base/host.h"
#include "gofer/net/loop.h"
#include "gofer/rpc/network.h"

struct channel;

struct channel_operations {
	void (*act)(struct channel *channel);
	/* Frees it. */
	void (*abort)(struct channel *channel);
	/* These may be NULL. */
	int (*set_option)(struct channel *channel, enum network_option option, int32_t value);
	int (*check_datagram)(struct channel *channel, const struct endpoint *remote);
	uint32_t least_window_bytes; /* 0 for a channel that carries no data */
};

struct channel {
	const struct channel_operations *operations; /* NULL until it is open */
	uint64_t id;
	uint32_t window_bytes;
	struct actor actor;
	struct watch inside;
	RB_ENTRY(channel) link;
};

/* What the Sentry is given of a new channel. `OWNED(handover) handover = {.end = {-1}};` */
struct handover {
	struct host_fd end;
	uint64_t id;
	uint32_t window_bytes;
};

void handover_cleanup(struct handover *handover);

/* Room for one frame's payload. What it holds is gone when the actor's turn ends. */
extern uint8_t channel_scratch[FRAME_PAYLOAD_MAX_BYTES];

/* Works out how many channels the limit on descriptors allows. */
MUST_CHECK int channels_init(void);
size_t channel_count(void);
/* NULL if it has ended. */
struct channel *channel_find(uint64_t id);

/* Fails with -ENFILE past the limit. */
MUST_CHECK int channel_open(struct channel *channel, const struct channel_operations *operations,
                            struct handover *out);
/* Does nothing to one that is zeroed and was never opened. */
void channel_close(struct channel *channel);

/* As frame_send and frame_receive, with the payload in `channel_scratch`. After -EAGAIN, news is awaited. */
MUST_CHECK int channel_send(struct channel *channel, const struct frame *frame, int fd);
MUST_CHECK int channel_receive(struct channel *channel, struct frame *out);
