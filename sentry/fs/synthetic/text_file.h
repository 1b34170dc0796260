/* An open synthetic file whose content is text. Each read from the start prints it afresh. */
#pragma once

#include "sentry/vfs/file.h"

MUST_CHECK int text_file_open(struct file *file);
