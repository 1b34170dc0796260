/*
 * Takes hidden texts out of a stream from a server, however it is cut into pieces. The stream is distrusted,
 * and the workload may have chosen its bytes.
 *
 * Only an ending that could start a hidden text is held back until the next piece. But a workload that has
 * its guesses echoed would see which are held, and so learn a value byte by byte. A hold of
 * SCRUBBER_SUSPICIOUS_BYTES or more therefore counts as suspicious, unless it turns out to be a whole hidden
 * text. While any does, all the sandbox's scrubbers hold back the last word of each piece, whatever it is,
 * and so tell nothing more.
 */
#pragma once

#include "gofer/net/secret/swap_table.h"

#define SCRUBBER_SUSPICIOUS_BYTES 4

/* Set `table`, and zero the rest. */
struct scrubber {
	struct swap_table *table;
	struct text held;
	bool is_suspicious; /* `held` counts in the table's `suspicious_holds` */
};

/* Drops what is held. */
void scrubber_cleanup(struct scrubber *scrubber);

/*
 * Appends to `out` what is safe so far. With `is_last` that is all, and the next piece starts a new stream.
 */
MUST_CHECK int scrubber_pass(struct scrubber *scrubber, struct bytes piece, bool is_last, struct text *out);

/* The same for a stream of one piece. A failure is remembered in `out`. */
void scrub_whole(struct swap_table *table, struct bytes whole, struct text *out);
