/* Moving processes between groups and sessions. Ids from the workload are distrusted. */
#pragma once

#include "sentry/kernel/process.h"

/* Leaves any other group. */
void process_join_group(struct process *process, struct process_group *group);
/* Frees the group, and then the session, if that empties them. */
void process_leave_group(struct process *process);

/* Makes the process the leader of a group in `session`. Its pid must name no group. */
MUST_CHECK int process_found_group(struct process *process, struct session *session);
/* setsid. */
MUST_CHECK int process_found_session(struct process *process);
/* Makes a new process the leader of a group, in a session whose id is no process's. */
MUST_CHECK int process_found_leaderless_session(struct process *process);
/* setpgid. */
MUST_CHECK int process_set_group(struct task *task, int32_t process_number, int32_t group_number);

/* Whether the process, by having its parent elsewhere in the session, keeps its group from being orphaned. */
bool process_anchors_group(const struct process *process);
/* For a group that has just lost an anchor: if it is orphaned now, nobody would continue stopped members. */
void process_group_hang_up_if_stranded(struct process_group *group);
