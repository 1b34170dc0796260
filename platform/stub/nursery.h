/* Templates: stubs that never run workload code, and of which every new address space is a fork. */
#pragma once

#include "platform/stub/stub.h"

/*
 * Adds to the sandbox's own nursery, at start-up. A backend's template_choose gives a position in this order.
 */
void nursery_add_template(struct platform_thread *template);

/* Blocks. Forks a template of the nursery, or of the sandbox's own for NULL. */
MUST_CHECK int nursery_fork(struct platform_nursery *nursery, struct platform_thread **out);
