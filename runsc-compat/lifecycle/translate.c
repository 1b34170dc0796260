#include "runsc-compat/lifecycle/translate.h"

#include <string.h>
#include <unistd.h>

#include "abi/process.h"
#include "base/containers.h"
#include "base/math.h"
#include "launcher/network/settings.h"
#include "launcher/refuse.h"
#include "runsc-compat/cgroup/settings.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/namespaces.h"
#include "runsc-compat/spec/seccomp.h"

#define OWN_NETWORK "/proc/self/ns/net"

struct limits translate_limits(const struct resources *resources)
{
	const uint64_t period_us =
	        resources->cpu_period_us ? resources->cpu_period_us : CPU_DEFAULT_PERIOD_US;
	const uint64_t quota_us = MIN((uint64_t)resources->cpu_quota_us, UINT32_MAX);
	const uint64_t milli_cpus = MIN(MAX(quota_us * MILLI_CPUS_PER_CPU / period_us, 1), UINT32_MAX);
	return (struct limits){
	        .memory_bytes = resources->memory_bytes,
	        .pids = (uint64_t)resources->task_limit > LIMITS_MAX_PIDS ? UINT32_MAX
	                                                                  : resources->task_limit,
	        .milli_cpus = resources->cpu_quota_us > 0 ? milli_cpus
	                      : resources->cpu_quota_us   ? UINT32_MAX
	                                                  : 0,
	};
}

/* The host's network namespace gets the others, and the Sentry checks this one itself. */
static int sysctls_translate(const struct translation *translation, struct string_list *list)
{
	const struct pair_list *sysctls = &translation->spec->sysctls;
	list->strings = document_array(translation->document, sysctls->count + 1, sizeof *list->strings);
	if (!list->strings)
		return REFUSE("out of memory");
	for (uint32_t i = 0; i < sysctls->count; i++) {
		const struct pair *sysctl = &sysctls->items[i];
		if (!sysctl_is_network(sysctl->key) || strstr(sysctl->key, "ip_unprivileged_port_start"))
			list->strings[list->count++] = string_pool_printf(
			        &translation->document->strings, "%s=%s", sysctl->key, sysctl->value);
	}
	return 0;
}

static int annotation_rules_add(const struct translation *translation, struct network_list *list)
{
	const char *rules = pair_list_find(&translation->spec->annotations, ALLOW_ANNOTATION);
	if (!rules)
		return 0;
	list->applies = true;
	for (rules += strspn(rules, ", \t\n"); *rules; rules += strspn(rules, ", \t\n")) {
		const int length = strcspn(rules, ", \t\n");
		const char *rule = string_pool_printf(&translation->document->strings, "%.*s", length, rules);
		const char *problem;
		if (network_list_add(list, rule, &problem) < 0)
			return REFUSE("annotations." ALLOW_ANNOTATION ": %s: %s", rule, problem);
		rules += length;
	}
	return 0;
}

/* Names are never resolved by the spec's files, with which a tenant could point an allowed one anywhere. */
static int network_translate(const struct translation *translation, struct network_settings *network)
{
	const struct runtime *runtime = translation->runtime;
	const struct namespace_spec *namespace = &translation->spec->namespaces[NAMESPACE_NETWORK];
	if (runtime->network == RUNTIME_NETWORK_NONE || translation->joins_sandbox)
		return 0;
	network->allowed = runtime->allowed;
	network->resolver_file = runtime->resolver_file;
	network->loopback_is_hosts = !namespace->is_listed ||
	                             (namespace->path && namespaces_are_same(namespace->path, OWN_NETWORK));
	network->mode = NETWORK_CONTAINER;
	if (translation->is_engineless && runtime->network == RUNTIME_NETWORK_SANDBOX)
		network->mode = runtime->allowed.applies ? NETWORK_ALLOWLIST : NETWORK_OPEN;
	return annotation_rules_add(translation, &network->narrowing);
}

static void host_namespaces_note(const struct translation *translation)
{
	static const enum namespace_kind kinds[] = {NAMESPACE_PID, NAMESPACE_IPC, NAMESPACE_UTS,
	                                            NAMESPACE_MOUNT};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!translation->spec->namespaces[kinds[i]].is_listed)
			report(LEVEL_INFO,
			       "the host's %s namespace is not shared: the container gets a private one",
			       namespace_names[kinds[i]]);
}

static int container_translate(const struct translation *translation, struct description *description)
{
	static char host_name[HOSTNAME_MAX_BYTES + 1];
	const struct spec *spec = translation->spec;
	struct container_description *container = &description->container;
	const bool has_users = geteuid() == 0 || spec->namespaces[NAMESPACE_USER].is_listed;
	const bool has_own_name = !(translation->shared_namespaces & LX_CLONE_NEWUTS);
	*container = (struct container_description){
	        .id = translation->id,
	        .hostname = spec->hostname,
	        .domainname = spec->domainname,
	        .read_only_paths = spec->read_only_paths,
	        .own_namespaces = (LX_CLONE_NEWPID | LX_CLONE_NEWIPC | LX_CLONE_NEWUTS) &
	                          ~translation->shared_namespaces,
	        .pid_namespace_of = translation->pid_namespace_of,
	        .is_from_engine = has_users,
	        .denies_fuse = spec->resources.denies_fuse,
	        .limits = translate_limits(&spec->resources),
	};
	description->guard.true_owners = has_users;
	if (!container->hostname && has_own_name && gethostname(host_name, sizeof host_name) == 0)
		container->hostname = host_name;
	host_namespaces_note(translation);
	TRY(sysctls_translate(translation, &container->sysctls));
	return translate_mounts(translation, description);
}

int translate(const struct translation *translation, struct description *description)
{
	const struct runtime *runtime = translation->runtime;
	description->platform = runtime->platform;
	description->trace_syscalls = runtime->traces_syscalls;
	description->verbose = runtime->debug;
	/* Only a spec's resources limit a container. */
	description->limits = (struct limits){.memory_bytes = UINT64_MAX, .pids = LIMITS_MAX_PIDS};
	TRY(network_translate(translation, &description->network));
	TRY(container_translate(translation, description));

	struct process_description *process = &description->process;
	*process = translation->spec->process.description;
	process->makes_working_folder = true;
	process->awaits_start = true;
	/* As under other runtimes, a spec that lists no capability grants none. */
	process->capabilities.are_given = true;
	TRY(seccomp_profile_compile(translation->document, &process->seccomp_program));
	return translation->document->strings.failed ? REFUSE("out of memory") : 0;
}
