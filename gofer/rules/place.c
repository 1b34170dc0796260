#include "gofer/rules/place.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/host.h"

#define INHERITED_TRAITS (PLACE_HIDDEN | PLACE_SEALED)
#define GIT_TRAITS (PLACE_ANCHORED | PLACE_NEW)

static uint8_t traits_of(enum guard_rule_kind kind)
{
	if (kind == GUARD_GIT_FOLDER)
		return PLACE_ANCHORED;
	if (kind == GUARD_GIT_CONFIG)
		return PLACE_SEALED | PLACE_MASKED;
	return kind == GUARD_SEAL ? PLACE_SEALED : PLACE_HIDDEN;
}

/* Returns the index of the step, which it adds if it is missing. */
static int step_ensure(struct rules *rules, int parent, const char *name, size_t length, bool may_be_glob)
{
	const bool is_glob = may_be_glob && strcspn(name, "*?[\\") < length;
	for (int i = rules->steps[parent].first_child; i; i = rules->steps[i].next_sibling) {
		const struct rule_step *step = &rules->steps[i];
		if (step->is_glob == is_glob && strncmp(step->name, name, length) == 0 && !step->name[length])
			return i;
	}
	if (rules->step_count == RULES_MAX_STEPS || length >= RULES_MAX_TEXT_BYTES - rules->text_length)
		return -E2BIG;

	const char *copy = memcpy(&rules->text[rules->text_length], name, length);
	rules->text_length += length + 1;
	rules->steps[rules->step_count] =
	        (struct rule_step){.name = copy,
	                           .next_sibling = rules->steps[parent].first_child,
	                           .is_glob = is_glob,
	                           .is_any_depth = is_glob && strcmp(copy, "**") == 0};
	rules->steps[parent].first_child = rules->step_count;
	return rules->step_count++;
}

static int path_rule_add(struct rules *rules, struct guard_rule rule)
{
	const bool may_be_glob = rule.kind == GUARD_HIDE_GLOB;
	int step = 0;
	for (const char *name = rule.path + strspn(rule.path, "/"); *name; name += strspn(name, "/")) {
		const size_t length = strcspn(name, "/");
		if (!may_be_glob)
			rules->steps[step].traits |= PLACE_ON_THE_WAY;
		step = TRY(step_ensure(rules, step, name, length, may_be_glob));
		name += length;
	}
	rules->steps[step].traits |= traits_of(rule.kind);
	return 0;
}

int rules_compile(const struct guard_settings *settings, struct rules *rules)
{
	rules->protects_git = settings->protects_git;
	rules->step_count = 1;
	for (uint32_t i = 0; i < settings->rule_count; i++) {
		const struct guard_rule rule = settings->rules[i];
		if (rule.path[0] == '/')
			TRY(path_rule_add(rules, rule));
		else
			rules->name_globs[rules->name_glob_count++] = rule.path;
	}
	return 0;
}

static bool glob_matches(const char *glob, const char *name)
{
	return fnmatch(glob, name, FNM_CASEFOLD) == 0;
}

bool rules_hide_name(const struct rules *rules, const char *name)
{
	for (uint32_t i = 0; i < rules->name_glob_count; i++)
		if (glob_matches(rules->name_globs[i], name))
			return true;
	return false;
}

static void match_add(const struct rules *rules, struct place *place, unsigned index)
{
	place->has_matches = true;
	place->matches[index / 64] |= 1ULL << index % 64;
	place->traits |= rules->steps[index].traits;
}

/* Returns the first match from `index` on, or RULES_MAX_STEPS. */
static unsigned match_next(const struct place *place, unsigned index)
{
	for (; place->has_matches && index < RULES_MAX_STEPS; index += 64 - index % 64) {
		const uint64_t rest = place->matches[index / 64] >> index % 64;
		if (rest)
			return index + __builtin_ctzll(rest);
	}
	return RULES_MAX_STEPS;
}

/* "**" may stand for no name, unless it ends the glob. A step comes after its parent, so one pass will do. */
static void matches_close(const struct rules *rules, struct place *place)
{
	for (unsigned index = match_next(place, 0); index < RULES_MAX_STEPS;
	     index = match_next(place, index + 1)) {
		for (unsigned i = rules->steps[index].first_child; i; i = rules->steps[i].next_sibling)
			if (rules->steps[i].is_any_depth)
				place->matches[i / 64] |= 1ULL << i % 64;
	}
}

static void matches_advance(const struct rules *rules, const struct place *folder, const char *name,
                            struct place *place)
{
	for (unsigned index = match_next(folder, 0); index < RULES_MAX_STEPS;
	     index = match_next(folder, index + 1)) {
		if (rules->steps[index].is_any_depth)
			match_add(rules, place, index);
		for (unsigned i = rules->steps[index].first_child; i; i = rules->steps[i].next_sibling) {
			const struct rule_step *step = &rules->steps[i];
			if (step->is_glob ? glob_matches(step->name, name)
			                  : strcasecmp(step->name, name) == 0)
				match_add(rules, place, i);
		}
	}
	matches_close(rules, place);
}

struct place place_within(const struct rules *rules, const struct place *folder, int folder_fd,
                          const char *name)
{
	struct place place = {.traits = folder->traits & INHERITED_TRAITS};
	matches_advance(rules, folder, name, &place);
	if (!rules->protects_git)
		return place;
	if (place.traits & PLACE_ANCHORED && folder->git < GIT_CONFIG) {
		place.git = GIT_FOLDER;
		return place;
	}

	const bool is_in_repository = folder_fd >= 0 && git_part_needs_marks(folder->git, name) &&
	                              git_marks_make_repository(git_marks_read(folder_fd));
	place.git = git_part_within(is_in_repository ? GIT_FOLDER : folder->git, name);
	if (place.git >= GIT_CONFIG)
		place.traits |= folder->traits & GIT_TRAITS;
	else if (place.git != GIT_OUTSIDE)
		place.traits |= folder->traits & PLACE_ANCHORED;
	return place;
}

struct place place_of_path(const struct rules *rules, const char *path)
{
	struct place place = {0};
	match_add(rules, &place, 0);
	matches_close(rules, &place);

	char above[PATH_MAX] = "/";
	size_t length = 1;
	for (const char *rest = path + strspn(path, "/"); *rest; rest += strspn(rest, "/")) {
		const size_t name_length = strcspn(rest, "/");
		if (name_length + 2 > sizeof above - length)
			return (struct place){.traits = PLACE_SEALED};
		char name[PATH_MAX];
		*(char *)mempcpy(name, rest, name_length) = '\0';

		OWNED(host_fd) folder = {-1};
		if (git_part_needs_marks(place.git, name))
			folder.number = host_call(SYS_openat, AT_FDCWD, above, O_PATH | O_CLOEXEC);
		place = place_within(rules, &place, folder.number, name);
		length = stpcpy(stpcpy(above + length, name), "/") - above;
		rest += name_length;
	}
	return place;
}

/* In a repository that the sandbox has made, git init must be able to do its work. */
static bool new_repository_allows(enum git_part part, enum act act, uint32_t type)
{
	if (part == GIT_HOOKS)
		return S_ISDIR(type) && (act == ACT_MAKE || act == ACT_LABEL || act == ACT_REMOVE);
	if (part == GIT_CONFIG || part == GIT_CONFIG_LOCK)
		return S_ISREG(type) && (act == ACT_MAKE || act == ACT_LABEL || act == ACT_REMOVE);
	return part == GIT_SAMPLE_HOOK && S_ISREG(type);
}

static enum verdict protected_part_judge(const struct place *place, enum act act, uint32_t type)
{
	if (place->traits & PLACE_NEW && new_repository_allows(place->git, act, type))
		return VERDICT_ALLOWED;
	if (place->traits & PLACE_NEW && S_ISREG(type) && place->git == GIT_CONFIG && act == ACT_ARRIVE)
		return VERDICT_IF_HARMLESS;
	/* What an earlier sandbox could have made may be removed, as by `rm -r build`. */
	if (act != ACT_REMOVE || place->traits & PLACE_ANCHORED)
		return VERDICT_GIT;
	if (place->git == GIT_CONFIG && S_ISREG(type))
		return VERDICT_IF_HARMLESS;
	return new_repository_allows(place->git, act, type) ? VERDICT_ALLOWED : VERDICT_GIT;
}

enum verdict place_judge(const struct place *place, enum act act, uint32_t type)
{
	if (place->traits & PLACE_HIDDEN)
		return VERDICT_HIDDEN;
	if (place->traits & PLACE_SEALED)
		return place->git == GIT_OUTSIDE ? VERDICT_SEALED : VERDICT_GIT;
	if (place->git >= GIT_CONFIG)
		return protected_part_judge(place, act, type);
	if (S_ISDIR(type))
		return VERDICT_ALLOWED;
	/* A file or link called .git leads git to another folder. */
	if (place->git == GIT_MODULE ? S_ISLNK(type) : place->git != GIT_OUTSIDE)
		return VERDICT_GIT;
	return place->traits & PLACE_ON_THE_WAY && S_ISLNK(type) ? VERDICT_PINNED : VERDICT_ALLOWED;
}

bool place_is_masked(const struct place *place)
{
	if (place->traits & PLACE_MASKED || place->git == GIT_OTHER_SETTINGS)
		return true;
	/* git clone writes its URL, with any credentials, to the new config and then reads it back. */
	return (place->git == GIT_CONFIG || place->git == GIT_CONFIG_LOCK) && !(place->traits & PLACE_NEW);
}

bool folder_may_move(const struct place *from, const struct place *to)
{
	return from->git == to->git && !((from->traits | to->traits) & PLACE_ANCHORED) &&
	       memcmp(from->matches, to->matches, sizeof from->matches) == 0;
}

const char *verdict_reason(enum verdict verdict)
{
	if (verdict == VERDICT_HIDDEN)
		return "hidden";
	if (verdict == VERDICT_SEALED)
		return "protected: the host runs or obeys it";
	if (verdict == VERDICT_PINNED)
		return "on the way to a protected or hidden file";
	return "protected: git runs or obeys it";
}
