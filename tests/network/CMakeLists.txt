# End-to-end tests of the network. Each run makes namespaces with no route out, and skips where it cannot.

set(run ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${PROJECT_BINARY_DIR})
add_test(NAME network/default COMMAND ${run})
set_tests_properties(network/default PROPERTIES LABELS e2e TIMEOUT 900 SKIP_RETURN_CODE 77)

add_test(NAME network/plain-user COMMAND ${run} --plain-user --platform ptrace)
set_tests_properties(network/plain-user PROPERTIES LABELS programs TIMEOUT 900 SKIP_RETURN_CODE 77)
