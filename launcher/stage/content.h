/* Comparing and copying open regular files, which may be huge, full of holes, and changing. */
#pragma once

#include "base/error.h"

/* Returns whether their bytes are the same. */
MUST_CHECK int content_compare(int one, int other);
/* Copies bytes, holes and "user." attributes to an empty file. */
MUST_CHECK int content_duplicate(int from, int to);
/* Does nothing where either filesystem has no ACLs. */
void content_duplicate_acl(int from, int to);
