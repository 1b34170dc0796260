/* Reading and writing the id maps of a user namespace, by the rules of user_namespaces(7). */
#include <string.h>

#include "abi/types.h"
#include "base/memory.h"
#include "sentry/security/cred.h"

#define ID_MAP_MAX_EXTENTS 340

/* A line as it is written: `outside` is an id of the parent namespace. */
struct map_line {
	uint32_t inside;
	uint32_t outside;
	uint32_t count;
};

struct map_lines {
	struct map_line of[ID_MAP_MAX_EXTENTS];
	uint32_t length;
};

static bool skip_any(struct bytes *text, const char *characters)
{
	if (text->length == 0 || text->data[0] == '\0' || !strchr(characters, text->data[0]))
		return false;
	text->data++;
	text->length--;
	return true;
}

static void skip_blanks(struct bytes *text)
{
	while (skip_any(text, " \t\r\v\f"))
		continue;
}

static int parse_number(struct bytes *text, uint32_t *out)
{
	skip_blanks(text);
	const uint8_t *start = text->data;
	uint64_t value = 0;
	while (skip_any(text, "0123456789")) {
		value = value * 10 + (text->data[-1] - '0');
		if (value > UINT32_MAX)
			return -EINVAL;
	}
	if (text->data == start)
		return -EINVAL;
	*out = value;
	return 0;
}

static int parse_line(struct bytes *text, struct map_line *line)
{
	TRY(parse_number(text, &line->inside));
	TRY(parse_number(text, &line->outside));
	TRY(parse_number(text, &line->count));
	skip_blanks(text);
	if (text->length > 0 && !skip_any(text, "\n"))
		return -EINVAL;
	if (line->count == 0 || line->count > ID_INVALID - line->inside ||
	    line->count > ID_INVALID - line->outside)
		return -EINVAL;
	return 0;
}

static bool lines_overlap(const struct map_line *a, const struct map_line *b)
{
	return (a->inside < b->inside + b->count && b->inside < a->inside + a->count) ||
	       (a->outside < b->outside + b->count && b->outside < a->outside + a->count);
}

static int parse_lines(struct bytes text, struct map_lines *lines)
{
	if (text.length == 0 || text.length >= LX_PAGE_SIZE)
		return -EINVAL;
	text.length = strnlen((const char *)text.data, text.length);
	do {
		if (lines->length == ID_MAP_MAX_EXTENTS)
			return -EINVAL;
		struct map_line *line = &lines->of[lines->length];
		TRY(parse_line(&text, line));
		for (uint32_t i = 0; i < lines->length; i++)
			if (lines_overlap(&lines->of[i], line))
				return -EINVAL;
		lines->length++;
	} while (text.length > 0);
	return 0;
}

/* Mapping the parent's root would let file capabilities made inside count outside. */
static bool may_map_root(const struct user_namespace *namespace, const struct cred *opener,
                         const struct map_lines *lines)
{
	bool maps_root = false;
	for (uint32_t i = 0; i < lines->length; i++)
		maps_root |= lines->of[i].outside == 0;
	if (!maps_root)
		return true;
	if (opener->user_namespace == namespace)
		return namespace->creator_had_setfcap;
	return cred_capable_in(opener, namespace->namespace.owner, LX_CAP_SETFCAP);
}

static bool maps_only_own_id(const struct user_namespace *namespace, enum id_kind kind,
                             const struct cred *opener, const struct map_lines *lines)
{
	if (lines->length != 1 || lines->of[0].count != 1 || namespace->creator != opener->user.effective)
		return false;
	const uint32_t id = id_to_kernel(namespace->namespace.owner, kind, lines->of[0].outside);
	if (kind == ID_USER)
		return id == opener->user.effective;
	return id == opener->group.effective && namespace->setgroups_denied;
}

static bool may_write(const struct user_namespace *namespace, enum id_kind kind, const struct cred *opener,
                      const struct cred *writer, const struct map_lines *lines)
{
	if (kind == ID_USER && !may_map_root(namespace, opener, lines))
		return false;
	const struct user_namespace *parent = namespace->namespace.owner;
	const enum lx_capability needed = kind == ID_USER ? LX_CAP_SETUID : LX_CAP_SETGID;
	return maps_only_own_id(namespace, kind, opener, lines) ||
	       (cred_capable_in(opener, parent, needed) && cred_capable_in(writer, parent, needed));
}

/* The whole of a line must lie in one extent of the parent's map. */
static int extent_from_line(const struct id_map *parent, const struct map_line *line, struct id_extent *out)
{
	for (uint32_t i = 0; i < parent->length; i++) {
		const struct id_extent *outer = &parent->extents[i];
		const uint32_t offset = line->outside - outer->inside;
		if (offset < outer->count && line->count <= outer->count - offset) {
			*out = (struct id_extent){line->inside, outer->kernel_wide + offset, line->count};
			return 0;
		}
	}
	return -EPERM;
}

int id_map_write(struct user_namespace *namespace, enum id_kind kind, const struct cred *opener,
                 const struct cred *writer, struct bytes text)
{
	const struct user_namespace *parent = namespace->namespace.owner;
	if (!parent || (opener->user_namespace != namespace && opener->user_namespace != parent))
		return -EPERM;
	if (namespace->maps[kind].length > 0 || !cred_capable_in(opener, namespace, LX_CAP_SYS_ADMIN))
		return -EPERM;

	struct map_lines lines = {0};
	TRY(parse_lines(text, &lines));
	if (!may_write(namespace, kind, opener, writer, &lines))
		return -EPERM;

	SCOPED struct id_extent *extents = memory_array(lines.length, sizeof *extents);
	if (!extents)
		return -ENOMEM;
	for (uint32_t i = 0; i < lines.length; i++)
		TRY(extent_from_line(&parent->maps[kind], &lines.of[i], &extents[i]));
	namespace->maps[kind] = (struct id_map){TAKE(extents), lines.length};
	return 0;
}

void id_map_print(const struct user_namespace *namespace, enum id_kind kind, const struct cred *opener,
                  struct text *out)
{
	const struct user_namespace *outside = opener->user_namespace;
	if (outside == namespace && namespace->namespace.owner)
		outside = namespace->namespace.owner;

	const struct id_map *map = &namespace->maps[kind];
	for (uint32_t i = 0; i < map->length; i++)
		text_printf(out, "%10u %10u %10u\n", map->extents[i].inside,
		            id_from_kernel(outside, kind, map->extents[i].kernel_wide),
		            map->extents[i].count);
}

static bool is_word(struct bytes text, const char *word)
{
	const size_t length = strlen(word);
	if (text.length < length || memcmp(text.data, word, length) != 0)
		return false;
	struct bytes rest = {text.data + length, text.length - length};
	while (skip_any(&rest, " \t\n"))
		continue;
	return rest.length == 0 || rest.data[0] == '\0';
}

int user_namespace_write_setgroups(struct user_namespace *namespace, const struct cred *opener,
                                   struct bytes text)
{
	if (!cred_capable_in(opener, namespace, LX_CAP_SYS_ADMIN))
		return -EACCES;
	if (is_word(text, "allow"))
		return namespace->setgroups_denied ? -EPERM : 0;
	if (!is_word(text, "deny"))
		return -EINVAL;
	if (namespace->maps[ID_GROUP].length > 0)
		return -EPERM;
	namespace->setgroups_denied = true;
	return 0;
}
