#include <search.h>
#include <string.h>

#include "base/memory.h"
#include "launcher/audit/digest.h"

static int entry_compare(const void *one, const void *other)
{
	const struct tally_entry *a = one;
	const struct tally_entry *b = other;
	int order = 0;
	for (size_t i = 0; order == 0 && i < TALLY_MAX_PARTS; i++)
		order = strcmp(a->parts[i], b->parts[i]);
	return order;
}

static struct tally_entry *entry_insert(struct tally *tally, const struct tally_entry *key)
{
	size_t size = sizeof *key;
	for (size_t i = 0; i < TALLY_MAX_PARTS; i++)
		size += strlen(key->parts[i]) + 1;
	SCOPED struct tally_entry *entry = memory_alloc(size);
	if (!entry)
		return NULL;
	char *text = (char *)(entry + 1);
	for (size_t i = 0; i < TALLY_MAX_PARTS; i++) {
		entry->parts[i] = text;
		text = stpcpy(text, key->parts[i]) + 1;
	}
	if (!tsearch(entry, &tally->tree, entry_compare))
		return NULL;

	*(tally->last ? &tally->last->next : &tally->first) = entry;
	tally->last = entry;
	tally->count++;
	return TAKE(entry);
}

static struct tally_entry key_of(const char *const parts[TALLY_MAX_PARTS])
{
	struct tally_entry key = {0};
	for (size_t i = 0; i < TALLY_MAX_PARTS; i++)
		key.parts[i] = parts[i] ? parts[i] : "";
	return key;
}

bool tally_has_entry(const struct tally *tally, const char *const parts[TALLY_MAX_PARTS])
{
	const struct tally_entry key = key_of(parts);
	return tfind(&key, &tally->tree, entry_compare);
}

int tally_add(struct tally *tally, const char *const parts[TALLY_MAX_PARTS])
{
	const struct tally_entry key = key_of(parts);
	struct tally_entry **found = tfind(&key, &tally->tree, entry_compare);
	struct tally_entry *entry = found ? *found : entry_insert(tally, &key);
	if (!entry)
		return -ENOMEM;
	entry->count++;
	tally->total++;
	return 0;
}

bool tally_has(const struct tally *tally, size_t position, const char *part)
{
	for (const struct tally_entry *entry = tally->first; entry; entry = entry->next) {
		if (strcmp(entry->parts[position], part) == 0)
			return true;
	}
	return false;
}

void tally_cleanup(struct tally *tally)
{
	tdestroy(tally->tree, memory_free);
	*tally = (struct tally){0};
}
