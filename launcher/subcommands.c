#include "launcher/subcommands.h"

#include "launcher/run/run.h"
#include "launcher/syscall_list.h"

const struct subcommand subcommands[] = {
        {"run", "[OPTIONS] [--] COMMAND [ARG...]", "run a command in a new sandbox", run_main,
         OUTPUT_WORKLOAD},

        {"syscalls", "[--json]", "list each Linux syscall and how fully it is supported", syscall_list_main,
         OUTPUT_REPORT},
        {0},
};
