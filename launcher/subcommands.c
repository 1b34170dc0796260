#include "launcher/subcommands.h"

#include "launcher/audit/log.h"
#include "launcher/check/check.h"
#include "launcher/run/run.h"
#include "launcher/syscall_list.h"

const struct subcommand subcommands[] = {
        {"run", "[OPTIONS] [--] COMMAND [ARG...]", "run a command in a new sandbox", run_main,
         OUTPUT_WORKLOAD},

        {"check", "[--json] [--surface] [OPTIONS]",
         "report what this host offers, and what the options or a policy would allow; with --surface, the "
         "host syscalls that each process may make",
         check_main, OUTPUT_REPORT},
        {"log", "[--all | --policy] FILE",
         "summarise an audit log; with --policy, print the smallest policy that covers its runs", log_main,
         OUTPUT_REPORT},
        {"syscalls", "[--json]", "list each Linux syscall and how fully it is supported", syscall_list_main,
         OUTPUT_REPORT},
        {0},
};
