#include "platform/kvm/x86_64/tables.h"

#include <sys/mman.h>

#include "abi/types.h"
#include "platform/kvm/machine.h"
#include "platform/kvm/pool.h"
#include "platform/kvm/x86_64/layout.h"
#include "platform/kvm/x86_64/replay.h"

/* Set from the start, so that the processor never writes to a table. */
#define ENTRY_ACCESSED (1ULL << 5)
#define ENTRY_DIRTY (1ULL << 6)
#define ENTRY_LARGE (1ULL << 7)
#define ENTRY_BASICS (ENTRY_PRESENT | ENTRY_ACCESSED)
#define RING0_DATA (ENTRY_BASICS | ENTRY_WRITABLE | ENTRY_DIRTY | ENTRY_NO_EXECUTE)

#define ROOT_LEVEL 3
#define RING0_INDEX (TABLE_ENTRIES - 1)
#define KEPT_TABLES 256
#define MAX_TABLES ((MACHINE_TABLES_END - MACHINE_TABLES_START) / LX_PAGE_SIZE)

static struct pool pool;
/* An idle vCPU may still have one loaded, and needs ring 0's part of it. So a root stays a root. */
static uint32_t *spare_roots;
static uint32_t spare_root_count;
static uint64_t last_version;
static void (*users_evacuate)(const struct tables *tables);

static uint64_t entry_span(unsigned level)
{
	return (uint64_t)LX_PAGE_SIZE << (9 * level);
}

static unsigned entry_index(uint64_t address, unsigned level)
{
	return address / entry_span(level) % TABLE_ENTRIES;
}

static void table_retired(uint64_t *table)
{
	/* Any other table is empty by now. */
	if (table[RING0_INDEX]) {
		spare_roots[spare_root_count++] = machine_physical(table) / LX_PAGE_SIZE;
		return;
	}
	pool_give(&pool, machine_physical(table));
	pool_settle(&pool);
}

/* Its four tables are one of level 2, two of level 1, and one of level 0 for the fixed pages. */
static void ring0_map(void)
{
	uint64_t *upper = machine_pointer(RING0_TABLES);
	uint64_t *middle = upper + TABLE_ENTRIES;
	uint64_t *fixed = middle + MACHINE_TABLES_END / TABLE_SPAN_BYTES;
	for (uint64_t i = 0; i < MACHINE_TABLES_END / GIB; i++)
		upper[i] = machine_physical(middle + i * TABLE_ENTRIES) | ENTRY_BASICS | ENTRY_WRITABLE;
	middle[0] = machine_physical(fixed) | ENTRY_BASICS | ENTRY_WRITABLE;
	for (uint64_t at = MACHINE_TABLES_START; at < MACHINE_TABLES_END; at += TABLE_SPAN_BYTES)
		middle[at / TABLE_SPAN_BYTES] = at | RING0_DATA | ENTRY_LARGE;

	fixed[RING0_CODE / LX_PAGE_SIZE] = RING0_CODE | ENTRY_BASICS;
	fixed[RING0_GATES / LX_PAGE_SIZE] = RING0_GATES | ENTRY_BASICS | ENTRY_NO_EXECUTE;
	for (uint64_t at = REPLAY_LOG; at < MACHINE_TABLES_START; at += LX_PAGE_SIZE)
		fixed[at / LX_PAGE_SIZE] = at | RING0_DATA;
}

int tables_start(void (*evacuate)(const struct tables *tables))
{
	users_evacuate = evacuate;
	ring0_map();
	replay_init(table_retired);
	TRY(pool_words_new(MAX_TABLES, &spare_roots));
	return pool_init(&pool, MACHINE_TABLES_START, MACHINE_TABLES_END, KEPT_TABLES);
}

int tables_init(struct tables *tables)
{
	const uint64_t root = spare_root_count
	                              ? (int64_t)spare_roots[--spare_root_count] * (int64_t)LX_PAGE_SIZE
	                              : TRY(pool_take(&pool));
	*tables = (struct tables){.root = machine_pointer(root), .count = 1, .version = ++last_version};
	tables->root[RING0_INDEX] = RING0_TABLES | ENTRY_BASICS | ENTRY_WRITABLE;
	return 0;
}

void tables_finish(struct tables *tables)
{
	CHECK(tables->count == 1);
	replay_retire(tables->root);
	*tables = (struct tables){0};
}

uint64_t entry_make(uint64_t physical, uint32_t protection)
{
	CHECK(physical >= MACHINE_FRAMES_START ||
	      ((physical == ZERO_PAGE || physical == RING3_CODE) && !(protection & PROT_WRITE)));
	return physical | ENTRY_BASICS | ENTRY_DIRTY | (protection ? ENTRY_USER : 0) |
	       (protection & PROT_WRITE ? ENTRY_WRITABLE : 0) |
	       (protection & PROT_EXEC ? 0 : ENTRY_NO_EXECUTE);
}

bool entry_allows(uint64_t entry, uint32_t access)
{
	return (entry & ENTRY_USER) && (!(access & PROT_WRITE) || (entry & ENTRY_WRITABLE)) &&
	       !((access & PROT_EXEC) && (entry & ENTRY_NO_EXECUTE));
}

/* Fills `path` with the address's entry at each level that has one, and returns the lowest such level. */
static unsigned walk(const struct tables *tables, uint64_t address, uint64_t *path[ROOT_LEVEL + 1])
{
	CHECK(entry_index(address, ROOT_LEVEL) < TABLE_ENTRIES / 2);
	uint64_t *table = tables->root;
	for (unsigned level = ROOT_LEVEL;; level--) {
		path[level] = &table[entry_index(address, level)];
		if (level == 0 || !*path[level])
			return level;
		table = machine_pointer(*path[level] & ENTRY_ADDRESS);
	}
}

uint64_t *tables_find(const struct tables *tables, uint64_t address)
{
	uint64_t *path[ROOT_LEVEL + 1];
	return walk(tables, address, path) == 0 ? path[0] : NULL;
}

uint64_t *tables_reach(struct tables *tables, uint64_t address)
{
	uint64_t *path[ROOT_LEVEL + 1];
	for (unsigned level; (level = walk(tables, address, path)) > 0;) {
		const int64_t table = pool_take(&pool);
		if (table < 0)
			return NULL;
		tables->count++;
		tables_set(tables, path[level], table | ENTRY_BASICS | ENTRY_WRITABLE | ENTRY_USER);
	}
	return path[0];
}

uint64_t *tables_next(const struct tables *tables, uint64_t *address, uint64_t end)
{
	uint64_t *path[ROOT_LEVEL + 1];
	for (uint64_t at = *address; at < end;) {
		const unsigned level = walk(tables, at, path);
		uint64_t *entry = path[level];
		if (*entry) {
			*address = at;
			return entry;
		}
		at = align_down(at, entry_span(level));
		do
			at += entry_span(level);
		while (at < end && entry_index(at, level) != 0 && !*++entry);
	}
	return NULL;
}

static void translation_revoke(struct tables *tables, const uint64_t *entry)
{
	if (tables->may_be_in_use)
		users_evacuate(tables);
	tables->may_be_in_use = false;
	tables->version = ++last_version;
	replay_note(entry);
}

void tables_set(struct tables *tables, uint64_t *entry, uint64_t value)
{
	/* An access that only a stale translation forbids has the translation made afresh. */
	const uint64_t old = *entry;
	const uint64_t lost = (old & ~value & (ENTRY_PRESENT | ENTRY_WRITABLE | ENTRY_USER)) |
	                      (~old & value & ENTRY_NO_EXECUTE) | ((old ^ value) & ENTRY_ADDRESS);
	if (old && lost)
		translation_revoke(tables, entry);
	__atomic_store_n(entry, value, __ATOMIC_RELEASE);
}

static bool table_is_empty(const uint64_t *table)
{
	for (unsigned i = 0; i < TABLE_ENTRIES; i++)
		if (table[i])
			return false;
	return true;
}

void tables_prune(struct tables *tables, uint64_t start, uint64_t end)
{
	uint64_t *path[ROOT_LEVEL + 1];
	for (uint64_t at = start; at < end;) {
		unsigned level = walk(tables, at, path);
		const uint64_t step = entry_span(MAX(level, 1U));
		const uint64_t next = align_down(at, step) + step;
		/* Each table is looked at once, as the walk leaves it. */
		for (; level < ROOT_LEVEL && (next >= end || is_aligned(next, entry_span(level + 1)));
		     level++) {
			const uint64_t *table = path[level] - entry_index(at, level);
			if (!table_is_empty(table))
				break;
			replay_retire(table);
			tables_set(tables, path[level + 1], 0);
			tables->count--;
		}
		at = next;
	}
}
