#include "sentry/namespace/uts.h"

#include <string.h>

#include "base/containers.h"
#include "base/memory.h"

static void uts_namespace_free(struct namespace *base)
{
	memory_free(CONTAINER_OF(base, struct uts_namespace, namespace));
}

int uts_namespace_new(struct user_namespace *owner, const struct uts_namespace *original,
                      struct uts_namespace **out)
{
	struct uts_namespace *uts = memory_new(struct uts_namespace);
	if (!uts)
		return -ENOMEM;
	*uts = original ? *original : (struct uts_namespace){.host_name = "sentry", .domain_name = "(none)"};
	namespace_init(&uts->namespace, NAMESPACE_UTS, owner, uts_namespace_free);
	*out = uts;
	return 0;
}

int uts_name_set(char name[UTS_NAME_MAX + 1], struct bytes value)
{
	if (value.length > UTS_NAME_MAX)
		return -EINVAL;
	memset(name, 0, UTS_NAME_MAX + 1);
	if (value.length > 0)
		memcpy(name, value.data, value.length);
	return 0;
}
