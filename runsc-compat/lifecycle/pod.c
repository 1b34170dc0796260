#include "runsc-compat/lifecycle/pod.h"

#include <stdlib.h>
#include <string.h>

#include "abi/process.h"
#include "base/containers.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/namespaces.h"
#include "runsc-compat/lifecycle/translate.h"

#define CRI_TYPE "io.kubernetes.cri.container-type"
#define CRI_SANDBOX "io.kubernetes.cri.sandbox-id"
/* podman sets these too. */
#define CRI_O_TYPE "io.kubernetes.cri-o.ContainerType"
#define CRI_O_SANDBOX "io.kubernetes.cri-o.SandboxID"

static const struct {
	enum namespace_kind kind;
	uint64_t flag;
} inner_namespaces[] = {
        {NAMESPACE_PID, LX_CLONE_NEWPID},
        {NAMESPACE_IPC, LX_CLONE_NEWIPC},
        {NAMESPACE_UTS, LX_CLONE_NEWUTS},
};

/* The container whose stand-in a path such as /proc/PID/ns/ipc belongs to. */
struct owner {
	pid_t pid;
	struct string_pool *pool;
	const char *id; /* NULL if there is none */
	const char *sandbox_id;
};

struct pod_choice pod_choice_none(const struct runtime *runtime)
{
	return (struct pod_choice){.host = container_named(runtime, NULL)};
}

void pod_choice_cleanup(struct pod_choice *choice)
{
	container_cleanup(&choice->host);
}

static int owner_match(struct container *container, void *context)
{
	struct owner *owner = context;
	if (container->record.stand_in.id != owner->pid || !process_is_alive(container->record.stand_in))
		return 0;
	owner->id = string_pool_printf(owner->pool, "%s", container->id);
	owner->sandbox_id = string_pool_printf(owner->pool, "%s", container->record.sandbox_id);
	return 1;
}

static int owner_find(struct pod_choice *choice, const char *path, struct owner *owner)
{
	*owner = (struct owner){.pool = &choice->host.pool};
	if (!path || strncmp(path, "/proc/", strlen("/proc/")) != 0)
		return 0;
	owner->pid = strtol(path + strlen("/proc/"), NULL, 10);
	if (choice->joins_sandbox && owner_match(&choice->host, owner))
		return 0;
	TRY(containers_visit(choice->host.runtime, owner_match, owner));
	return 0;
}

static int host_open(struct pod_choice *choice, const char *id)
{
	choice->host.id = id;
	choice->joins_sandbox = true;
	const int error = container_look_up(&choice->host);
	if (error < 0)
		return error == -ENOENT ? REFUSE("the pod's sandbox %s does not exist", id) : error;
	if (strcmp(choice->host.record.sandbox_id, id) != 0)
		return REFUSE("%s is not the first container of a sandbox", id);
	if (!choice->host.record.is_complete || !process_is_alive(choice->host.record.stand_in))
		return REFUSE("the pod's sandbox %s is not running", id);
	return 0;
}

static bool network_is_that_of(struct container *container, const struct spec *spec)
{
	const struct namespace_spec *network = &spec->namespaces[NAMESPACE_NETWORK];
	const char *theirs =
	        string_pool_printf(&container->pool, "/proc/%d/ns/net", container->record.stand_in.id);
	return !namespace_is_new(network) &&
	       namespaces_are_same(network->path ? network->path : "/proc/self/ns/net", theirs);
}

/* Returns whether it marks a member. */
static int type_follow(struct pod_choice *choice, const struct spec *spec, const char *key)
{
	const char *type = pair_list_find(&spec->annotations, key);
	choice->starts_pod = type && strcmp(type, "sandbox") == 0;
	if (type && !choice->starts_pod && strcmp(type, "container") != 0)
		return REFUSE("annotations.%s: unknown value \"%s\"", key, type);
	return type && !choice->starts_pod;
}

static int pod_join(struct pod_choice *choice, const struct spec *spec, const char *id)
{
	choice->shared_namespaces = LX_CLONE_NEWIPC;
	TRY(host_open(choice, id));
	/* A new one is what `ctr` asks for, which knows nothing of pods. */
	if (!namespace_is_new(&spec->namespaces[NAMESPACE_NETWORK]) &&
	    !network_is_that_of(&choice->host, spec))
		return REFUSE("linux.namespaces: the network namespace is not that of the pod's sandbox %s",
		              id);
	return 0;
}

/* podman marks every container, also in a pod that has no first container or does not share its network. */
static int cri_o_follow(struct pod_choice *choice, const struct spec *spec, const char *id)
{
	if (!TRY(type_follow(choice, spec, CRI_O_TYPE)) || !id)
		return 0;
	OWNED(container) first = container_named(choice->host.runtime, id);
	const int error = container_look_up(&first);
	if (error < 0)
		return error == -ENOENT ? 0 : error;
	return network_is_that_of(&first, spec) ? pod_join(choice, spec, id) : 0;
}

static int annotations_follow(struct pod_choice *choice, const struct spec *spec)
{
	const char *id = pair_list_find(&spec->annotations, CRI_SANDBOX);
	const char *cri_o_id = pair_list_find(&spec->annotations, CRI_O_SANDBOX);
	/* An engine writes its own kind, and may pass on the other from a tenant. */
	if (id && cri_o_id && strcmp(id, cri_o_id) != 0)
		return REFUSE("annotations." CRI_SANDBOX " and " CRI_O_SANDBOX " name different sandboxes");
	if (!pair_list_find(&spec->annotations, CRI_TYPE))
		return cri_o_follow(choice, spec, cri_o_id);
	if (!TRY(type_follow(choice, spec, CRI_TYPE)))
		return 0;
	return id ? pod_join(choice, spec, id) : REFUSE("annotations." CRI_SANDBOX " is required");
}

static int namespace_follow(struct pod_choice *choice, const struct spec *spec, enum namespace_kind kind,
                            uint64_t flag)
{
	const char *path = spec->namespaces[kind].path;
	const char *name = namespace_names[kind];
	struct owner owner;
	TRY(owner_find(choice, path, &owner));
	/* CRI-O makes a pod's namespaces on the host, and has each of its containers join them. */
	if (!path || (choice->starts_pod && !owner.id))
		return 0;
	if (!choice->joins_sandbox && kind == NAMESPACE_UTS) {
		report(LEVEL_INFO, "the uts namespace %s is not joined: the container gets a private one",
		       path);
		return 0;
	}
	if (!choice->joins_sandbox && !owner.id)
		return REFUSE("linux.namespaces: a sandbox cannot join the host's %s namespace %s", name,
		              path);

	if (!choice->joins_sandbox) {
		TRY(host_open(choice, owner.sandbox_id));
		if (!network_is_that_of(&choice->host, spec))
			return REFUSE(
			        "linux.namespaces: to join the %s namespace of %s, a container must join its "
			        "network namespace too",
			        name, owner.id);
	}
	if (owner.id && strcmp(owner.sandbox_id, choice->host.id) != 0)
		return REFUSE("linux.namespaces: the %s namespace of %s is in another sandbox", name,
		              owner.id);
	const bool is_of_member = owner.id && strcmp(owner.id, choice->host.id) != 0;
	if (is_of_member && kind == NAMESPACE_PID)
		choice->pid_namespace_of = owner.id;
	else if (is_of_member)
		return REFUSE(
		        "linux.namespaces: only the %s namespace of the sandbox's first container can be "
		        "joined, not that of %s",
		        name, owner.id);
	choice->shared_namespaces |= flag;
	return 0;
}

/* The sandbox has one network Gofer, which was given its rules when the first container was made. */
static int rules_compare(struct pod_choice *choice, const struct spec *spec)
{
	const char *node_rules = runtime_network_rules(choice->host.runtime, &choice->host.pool);
	if (choice->host.pool.failed ||
	    (node_rules[0] && strcmp(node_rules, choice->host.record.network_rules) != 0))
		return REFUSE(
		        "the sandbox %s was made under other network flags than \"%s\"; make the pod anew",
		        choice->host.id, node_rules);
	const char *own = pair_list_find(&spec->annotations, ALLOW_ANNOTATION);
	if (!own)
		return 0;
	struct pair_list annotations = {0};
	TRY(container_load_spec(&choice->host));
	TRY(spec_read_annotations(&choice->host.spec_document, &annotations));
	const char *theirs = pair_list_find(&annotations, ALLOW_ANNOTATION);
	if (!theirs || strcmp(own, theirs) != 0)
		return REFUSE("annotations." ALLOW_ANNOTATION
		              " holds for a whole pod, and its sandbox has another");
	return 0;
}

int pod_choose(struct pod_choice *choice, const struct spec *spec)
{
	TRY(annotations_follow(choice, spec));
	for (size_t i = 0; i < ARRAY_SIZE(inner_namespaces); i++)
		TRY(namespace_follow(choice, spec, inner_namespaces[i].kind, inner_namespaces[i].flag));
	return choice->joins_sandbox ? rules_compare(choice, spec) : 0;
}
