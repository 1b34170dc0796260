/* The flags of splice, tee and vmsplice. */
#pragma once

#define LX_SPLICE_F_MOVE 0x1U
#define LX_SPLICE_F_NONBLOCK 0x2U
#define LX_SPLICE_F_MORE 0x4U
#define LX_SPLICE_F_GIFT 0x8U
#define LX_SPLICE_F_ALL (LX_SPLICE_F_MOVE | LX_SPLICE_F_NONBLOCK | LX_SPLICE_F_MORE | LX_SPLICE_F_GIFT)
