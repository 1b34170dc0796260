/* `sentry log`. */
#pragma once

/* Takes the words after "log", and returns the exit status. */
int log_main(char **words);
