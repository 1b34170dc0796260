/* Reading a small file of a root folder, such as an image's, whose links and devices are distrusted. */
#pragma once

#include "base/text.h"

/* As host_file_read_path, but links are followed as they would be inside, and so never lead out of `root`. */
MUST_CHECK int root_file_read(const char *root, const char *path, size_t max_bytes, struct text *contents);
