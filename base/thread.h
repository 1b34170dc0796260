/* Host threads. They are all started before the process is confined, and never end. */
#pragma once

#include "base/error.h"

MUST_CHECK int thread_start(void (*body)(void *argument), void *argument);

/* Returns once every thread has entered its body, so that none has start-up calls left for a filter to
 * refuse. */
void threads_await_start(void);
