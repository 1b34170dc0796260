/* Giving a new task what its description says of its user, rights and limits. */
#pragma once

#include "sentry/boot/process_description.h"
#include "sentry/kernel/task.h"
#include "sentry/security/cred.h"

/* Its resource limits, umask and the like. */
MUST_CHECK int attributes_assume(struct task *task, const struct process_description *process);

/* Its ids and capabilities. */
MUST_CHECK int identity_assume(struct task *task, const struct process_description *process);

/* Blocks. Appends "HOME=" and the user's home folder by the task's /etc/passwd, or "/". */
void home_variable_find(struct task *task, user_id user, struct text *variable);
