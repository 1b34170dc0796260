#include "launcher/usage.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
        "Usage: sentry run [OPTIONS] [--] COMMAND [ARG...]\n"
        "       sentry syscalls [--json]\n"
        "       sentry --help | --version\n"
        "\n"
        "Runs COMMAND under a Linux kernel of its own. It can read the host's system\n"
        "folders and write to the current folder. It gets no other host path, no network\n"
        "and a clean environment.\n"
        "\n"
        "Files:\n"
        "  --ro PATH[:DEST]        share a host folder or file, read-only\n"
        "  --rw PATH[:DEST]        share a host folder or file, writable\n"
        "  --overlay PATH[:DEST]   share a host folder, and throw away writes to it\n"
        "  --tmpfs DEST            add an empty folder in memory\n"
        "  --rootfs DIR            use DIR in place of the host's system folders\n"
        "\n"
        "The command:\n"
        "  --workdir DIR           start in this folder of the sandbox\n"
        "  --env NAME[=VALUE]      set a variable, or pass on the caller's\n"
        "  --user NAME|UID[:GID]   run as this user, inside only\n"
        "\n"
        "The kernel:\n"
        "  --platform NAME         seccomp or ptrace (default: the fastest that works)\n"
        "  --no-rewrite            never rewrite hot syscall sites in the command's code;\n"
        "                          slower, for programs that check their own code\n"
        "  --strace                print each syscall on stderr\n"
        "  --verbose               say when the command asks for something unsupported\n"
        "\n"
        "The exit status is the command's, or 128+N if signal N killed it, 126 if it cannot\n"
        "be executed, 127 if it is not found, and 125 if sentry itself fails.\n"
        "\n"
        "'sentry syscalls' lists each Linux syscall and how fully it is supported.\n";

bool usage_is_asked_for(const char *argument)
{
	return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

int usage_print(void)
{
	fputs(usage, stdout);
	return 0;
}
