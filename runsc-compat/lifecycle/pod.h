/*
 * Which sandbox a container goes into. One that the annotations of a pod mark as a member joins that pod's.
 * So does one that joins the PID or IPC namespace of another of our containers, since only its Sentry has
 * those.
 */
#pragma once

#include "runsc-compat/spec/spec.h"
#include "runsc-compat/state/container.h"

struct pod_choice {
	bool starts_pod;
	bool joins_sandbox;
	struct container host;        /* that sandbox's first container */
	uint64_t shared_namespaces;   /* LX_CLONE_ flags: those that it has in common with `host` */
	const char *pid_namespace_of; /* another of the sandbox's containers, or NULL */
};

struct pod_choice pod_choice_none(const struct runtime *runtime);
void pod_choice_cleanup(struct pod_choice *choice);
/* Explains a failure. */
MUST_CHECK int pod_choose(struct pod_choice *choice, const struct spec *spec);
