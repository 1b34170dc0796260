/* Programs expect their host's name to resolve. */
#pragma once

struct task;

/* Adds the name to /etc/hosts, if there is one and the change would stay in memory. */
void host_name_publish(struct task *init, const char *name);
