cmake_minimum_required(VERSION 3.18)
project(sentry VERSION 0.1.0 LANGUAGES C ASM)

option(SENTRY_WERROR "Treat compiler warnings as errors" OFF)
option(SENTRY_SANITIZE "Build our own programs with ASan and UBSan" OFF)
option(SENTRY_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(cmake/flags.cmake)
include(cmake/targets.cmake)

# Not into folders of the same names, since `sentry` there is the program.
foreach(folder abi base syscall-table platform gofer sentry launcher runsc-compat)
  add_subdirectory(${folder} objects/${folder})
endforeach()

include(cmake/packaging.cmake)

if(SENTRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
