#include "launcher/subcommands.h"

#include "launcher/audit/log.h"
#include "launcher/check/check.h"
#include "launcher/run/run.h"
#include "launcher/stage/stage.h"
#include "launcher/syscall_list.h"

const struct subcommand subcommands[] = {
        {"run", "[OPTIONS] [--] COMMAND [ARG...]", "run a command in a new sandbox", run_main,
         OUTPUT_WORKLOAD},

        {"diff", "[--patch | --json] NAME", "list a stage's changes, or print them as a patch",
         stage_diff_main, OUTPUT_REPORT},
        {"apply", "[--force] NAME",
         "make a stage's changes on the host, unless the host has changed the same files", stage_apply_main,
         OUTPUT_REPORT},
        {"undo", "[--force] NAME", "take back a stage's last apply", stage_undo_main, OUTPUT_REPORT},
        {"discard", "[--force] NAME", "remove a stage", stage_discard_main, OUTPUT_REPORT},
        {"mount", "[--foreground] NAME DIR", "show a stage's or a running sandbox's files at DIR, read-only",
         stage_mount_main, OUTPUT_REPORT},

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
