#include "runsc-compat/spec/hooks.h"

const char *const hook_names[HOOK_KIND_COUNT] = {
        "prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop",
};

static int hook_read(const struct field *field, void *item)
{
	struct hook *hook = item;
	const struct field timeout = field_member(field, "timeout");
	TRY(member_absolute_path(field, "path", &hook->path));
	TRY(member_strings(field, "args", &hook->arguments));
	TRY(member_strings(field, "env", &hook->environment));
	TRY(field_u32(&timeout, &hook->timeout_s));
	return timeout.value && hook->timeout_s == 0 ? FIELD_REFUSE(&timeout, "must be at least 1") : 0;
}

int hooks_read(const struct field *field, struct hook_list hooks[HOOK_KIND_COUNT])
{
	for (int kind = 0; kind < HOOK_KIND_COUNT; kind++)
		TRY(MEMBER_LIST(field, hook_names[kind], hook_read, &hooks[kind]));
	return 0;
}
