#include "platform/kvm/x86_64/replay.h"

#include "abi/types.h"
#include "platform/kvm/machine.h"
#include "platform/kvm/x86_64/layout.h"

/* Past this, it costs KVM less to copy a table afresh. */
#define MAX_ENTRIES_OF_ONE_TABLE 16
/* Offsets in a table that straddle two entries. */
#define WHOLE_TABLE 4
#define RETIRED_TABLE 12

static struct replay_span pending;
static void (*table_retired)(uint64_t *table);
/* The newest records, while they are about one table and no vCPU has been given them. */
static struct {
	uint64_t table;
	uint64_t first;
	bool is_whole;
} series;

void replay_init(void (*retired)(uint64_t *table))
{
	table_retired = retired;
}

static uint64_t *record_at(uint64_t position)
{
	return (uint64_t *)machine_pointer(REPLAY_LOG) + position % REPLAY_LOG_ENTRIES;
}

void replay_advance(uint64_t position)
{
	for (; pending.from < MIN(position, pending.to); pending.from++) {
		const uint64_t physical = *record_at(pending.from) - RING0_BASE;
		if (physical % LX_PAGE_SIZE == RETIRED_TABLE)
			table_retired(machine_pointer(physical - RETIRED_TABLE));
	}
}

static void record_add(uint64_t physical)
{
	__atomic_store_n(record_at(pending.to), RING0_BASE + physical, __ATOMIC_RELAXED);
	pending.to++;
}

/* Makes room for one record. */
static void series_continue(uint64_t table)
{
	if (pending.to - pending.from == REPLAY_LOG_ENTRIES) {
		machine_forget_translations();
		replay_advance(pending.to);
		series.table = 0;
	}
	if (series.table != table) {
		series.table = table;
		series.first = pending.to;
		series.is_whole = false;
	}
}

void replay_note(const uint64_t *entry)
{
	const uint64_t physical = machine_physical(entry);
	series_continue(align_down(physical, LX_PAGE_SIZE));
	if (series.is_whole)
		return;
	series.is_whole = pending.to - series.first == MAX_ENTRIES_OF_ONE_TABLE;
	if (series.is_whole)
		pending.to = series.first;
	record_add(series.is_whole ? series.table + WHOLE_TABLE : physical);
}

void replay_retire(const uint64_t *table)
{
	series_continue(machine_physical(table));
	pending.to = series.first;
	record_add(series.table + RETIRED_TABLE);
	series.table = 0;
}

struct replay_span replay_pending(void)
{
	series.table = 0;
	return pending;
}
