/* `sentry syscalls`: prints the syscall table. */
#pragma once

/* Takes the words after the subcommand, and returns the exit status. */
int syscall_list_main(char **arguments);
