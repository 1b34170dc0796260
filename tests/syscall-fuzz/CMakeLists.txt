# The syscall fuzzer. Only a build with SENTRY_FUZZ_SYSCALLS guides it by coverage (see scripts/fuzz-syscalls).
# In any other it runs a short pass from fixed random numbers.
option(SENTRY_FUZZ_SYSCALLS "With SENTRY_SANITIZE: build a Sentry that tells the syscall fuzzer what ran" OFF)

add_executable(executor executor.c)
target_link_libraries(executor pthread)
target_link_options(executor PRIVATE -static)
add_library(feedback STATIC feedback.c)
add_custom_target(syscall-fuzzer DEPENDS executor sentry sentry-gofer sentry-kernel)

if(SENTRY_FUZZ_SYSCALLS)
  target_compile_options(kernel PRIVATE -fsanitize-coverage=trace-pc,trace-cmp)
  target_link_libraries(kernel PUBLIC feedback)
  target_sources(sentry-kernel PRIVATE shortage.c host_buffers.c)
  foreach(function syscall_invoke malloc calloc realloc memory_charge platform_copy_in platform_copy_out host_syscall)
    target_link_options(sentry-kernel PRIVATE -Wl,--wrap=${function})
  endforeach()
endif()

add_test(NAME fuzz/syscalls COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py ${PROJECT_BINARY_DIR}
                                    --seed 1 --programs 400)
set_tests_properties(fuzz/syscalls PROPERTIES LABELS fuzz TIMEOUT 900)
