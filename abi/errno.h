/* Results that ask for a syscall to be restarted. Only a tracer sees one. Handlers return them negated. */
#pragma once

#include <errno.h>

#define ERESTARTSYS 512           /* restart, unless a handler without SA_RESTART runs: then EINTR */
#define ERESTARTNOINTR 513        /* always restart */
#define ERESTARTNOHAND 514        /* restart, unless any handler runs: then EINTR */
#define ERESTART_RESTARTBLOCK 516 /* the same, but resume from the task's restart block */
