# Compiler and linker settings for the whole tree.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
add_compile_definitions(_GNU_SOURCE)

add_compile_options(
  -Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes
  $<$<C_COMPILER_ID:GNU>:-Wjump-misses-init>
  $<$<BOOL:${SENTRY_WERROR}>:-Werror>
  -fstack-protector-strong -fstack-clash-protection -fno-strict-aliasing
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)

option(SENTRY_FUZZ "With SENTRY_SANITIZE and clang: build the fuzz targets with libFuzzer" OFF)

# Linking `hardened` marks a target as our own code, as opposed to a workload or a build tool.
add_library(hardened INTERFACE)
if(SENTRY_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(hardened INTERFACE ${sanitizers} -fno-omit-frame-pointer)
  target_compile_definitions(hardened INTERFACE SENTRY_SANITIZE)
  target_link_options(hardened INTERFACE ${sanitizers})
  if(SENTRY_FUZZ)
    target_compile_options(hardened INTERFACE -fsanitize=fuzzer-no-link)
  endif()
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  target_compile_options(hardened INTERFACE -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()

# The Sentry starts each syscall with a cold TLB, so calls between files cost more than usual. Objects also keep
# their plain code, with which the tests and the other programs link quickly.
option(SENTRY_LTO "With gcc: optimise the Sentry and the file Gofer across files" ON)
add_library(whole_program INTERFACE)
if(SENTRY_LTO AND CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT SENTRY_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  target_compile_options(hardened INTERFACE -flto -ffat-lto-objects)
  add_link_options(-fno-lto)
  target_link_options(whole_program INTERFACE -flto=auto)
endif()

# Set by scripts/coverage, which builds with clang.
if(SENTRY_PROFILES)
  target_compile_options(hardened INTERFACE -fprofile-instr-generate=${SENTRY_PROFILES}/%m%c.profraw -fcoverage-mapping
                                            "SHELL:-mllvm -runtime-counter-relocation")
  target_link_options(hardened INTERFACE -fprofile-instr-generate)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(bsd REQUIRED libbsd)
