/* The names by which Linux knows this architecture. */
#pragma once

#define LX_MACHINE "x86_64"
#define LX_MACHINE_32_BIT "i686"
#define LX_AUDIT_ARCH 0xc000003eU
