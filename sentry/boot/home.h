/* A user's home folder, by the text of /etc/passwd, which is distrusted. */
#pragma once

#include "base/bytes.h"

/* The sixth field of the first line that has this id in its third; empty if there is none. It has no NUL. */
struct bytes home_in_accounts(struct bytes accounts, uint32_t user);
