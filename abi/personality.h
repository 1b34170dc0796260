/* Execution domains and their flags. */
#pragma once

#define LX_PER_MASK 0xffU
#define LX_PER_LINUX32 0x08U
#define LX_UNAME26 0x0020000U
#define LX_ADDR_NO_RANDOMIZE 0x0040000U
#define LX_MMAP_PAGE_ZERO 0x0100000U
#define LX_ADDR_COMPAT_LAYOUT 0x0200000U
#define LX_READ_IMPLIES_EXEC 0x0400000U
#define LX_STICKY_TIMEOUTS 0x4000000U
#define LX_PERSONALITY_QUERY 0xffffffffU

#define LX_PER_CLEAR_ON_SETID                                                                                \
	(LX_READ_IMPLIES_EXEC | LX_ADDR_NO_RANDOMIZE | LX_ADDR_COMPAT_LAYOUT | LX_MMAP_PAGE_ZERO)
