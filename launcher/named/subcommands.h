/*
 * The subcommands of long-lived sandboxes. Each takes the words after its name, and returns the exit status.
 */
#pragma once

int named_start_main(char **words);
int named_exec_main(char **words);
int named_list_main(char **words);
int named_pause_main(char **words);
int named_resume_main(char **words);
int named_stop_main(char **words);
