#include "gofer/rpc/guard.h"

#include <string.h>

int guard_rule_add(struct guard_settings *settings, enum guard_rule_kind kind, const char *path)
{
	for (uint32_t i = 0; i < settings->rule_count; i++)
		if (settings->rules[i].kind == kind && strcmp(settings->rules[i].path, path) == 0)
			return 0;
	if (settings->rule_count == GUARD_MAX_RULES)
		return -E2BIG;
	settings->rules[settings->rule_count++] = (struct guard_rule){kind, path};
	return 0;
}

void guard_rules_encode(struct writer *writer, const struct guard_settings *settings)
{
	writer_u8(writer, settings->protects_git);
	writer_u32(writer, settings->rule_count);
	for (uint32_t i = 0; i < settings->rule_count; i++) {
		writer_u8(writer, settings->rules[i].kind);
		writer_string(writer, settings->rules[i].path);
	}
}

static bool kind_is_known(uint8_t kind)
{
	return kind == GUARD_HIDE_GLOB || kind == GUARD_HIDE || kind == GUARD_SEAL ||
	       kind == GUARD_GIT_CONFIG || kind == GUARD_GIT_FOLDER;
}

int guard_rules_decode(struct reader *reader, struct guard_settings *settings)
{
	bool protects_git;
	uint32_t count;
	TRY(reader_bool(reader, &protects_git));
	TRY(reader_u32(reader, &count));
	settings->protects_git |= protects_git;
	for (uint32_t i = 0; i < count; i++) {
		uint8_t kind;
		const char *path;
		TRY(reader_u8(reader, &kind));
		TRY(reader_string(reader, &path));
		if (!kind_is_known(kind) || (kind != GUARD_HIDE_GLOB && path[0] != '/'))
			return -EBADMSG;
		TRY(guard_rule_add(settings, kind, path));
	}
	return 0;
}
