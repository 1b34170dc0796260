# End-to-end tests of the `sentry` command. The slow second tier has the label `programs`.

add_executable(refuse_namespaces refuse_namespaces.c)
target_link_libraries(refuse_namespaces PkgConfig::seccomp)

set(run ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${PROJECT_BINARY_DIR})
set(options_seccomp --platform seccomp)
set(options_ptrace --platform ptrace)
set(options_plain-user --plain-user)
set(options_no-namespaces --plain-user --wrapper $<TARGET_FILE:refuse_namespaces>)

foreach(variant seccomp ptrace plain-user no-namespaces)
  add_test(NAME e2e/${variant} COMMAND ${run} ${options_${variant}})
  set_tests_properties(e2e/${variant} PROPERTIES LABELS e2e TIMEOUT 900)
endforeach()

foreach(topic toolchains servers tools cpython stalls)
  add_test(NAME programs/${topic} COMMAND ${run} --second-tier test_${topic}.)
  set_tests_properties(programs/${topic} PROPERTIES LABELS programs TIMEOUT 3600)
endforeach()
