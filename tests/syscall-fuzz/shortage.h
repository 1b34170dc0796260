/* A call that only the fuzzer's Sentry has: it fails the calling thread's Nth allocation from now, or with 0
 * none. */
#pragma once

#define SYS_fail_allocation 511
