/* From a survey with its verdicts to a plan on disk. It changes nothing on the host. */
#pragma once

#include "launcher/stage/survey.h"

/*
 * Fills the plan's folder for the store's generation, and waits until that is on disk. Explains a failure on
 * stderr. Fails with -ECANCELED if the host changes a file meanwhile.
 */
MUST_CHECK int planning_write(const struct survey *survey);
