/* The flags of memfd_create. */
#pragma once

#define LX_MFD_CLOEXEC 0x01U
#define LX_MFD_ALLOW_SEALING 0x02U
#define LX_MFD_HUGETLB 0x04U
#define LX_MFD_NOEXEC_SEAL 0x08U
#define LX_MFD_EXEC 0x10U

/* Without the NUL. */
#define LX_MFD_NAME_MAX 249
