#include "launcher/subcommands.h"

#include "launcher/audit/log.h"
#include "launcher/check/check.h"
#include "launcher/mcp/mcp.h"
#include "launcher/named/subcommands.h"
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

        {"start", "NAME [--json] [OPTIONS]",
         "start a sandbox that lasts until it is stopped; its writes are staged", named_start_main,
         OUTPUT_REPORT},
        {"exec",
         "NAME [--env NAME[=VALUE]] [--workdir DIR] [--timeout DURATION] [--json] [--] COMMAND [ARG...]",
         "run a command in a started sandbox", named_exec_main, OUTPUT_WORKLOAD},
        {"list", "[--json]", "list the started sandboxes", named_list_main, OUTPUT_REPORT},
        {"pause", "NAME [--json]", "halt every process of a started sandbox", named_pause_main,
         OUTPUT_REPORT},
        {"resume", "NAME [--json]", "let a paused sandbox run again", named_resume_main, OUTPUT_REPORT},
        {"stop", "NAME [--grace DURATION] [--json]", "end a started sandbox; its stage stays",
         named_stop_main, OUTPUT_REPORT},
        {"mcp", "[OPTIONS]",
         "serve a new sandbox over the Model Context Protocol on stdio; its writes are staged", mcp_main,
         OUTPUT_PROTOCOL},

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
