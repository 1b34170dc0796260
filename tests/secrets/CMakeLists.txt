# Secrets and the HTTP parser. The tests of real clients are in the second tier, which has the label `programs`.

foreach(subject http scrubber exchange)
  add_executable(${subject}_test ${subject}_test.c)
  target_link_libraries(${subject}_test gofer_net PkgConfig::cmocka)
  add_test(NAME unit/${subject} COMMAND ${subject}_test)
  set_tests_properties(unit/${subject} PROPERTIES LABELS unit TIMEOUT 60)
endforeach()

set(run ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/network/run.py ${PROJECT_BINARY_DIR} --folder ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME e2e/secrets COMMAND ${run} test_requests. test_responses. test_values. test_clients.Quick)
set_tests_properties(e2e/secrets PROPERTIES LABELS e2e TIMEOUT 900 SKIP_RETURN_CODE 77)

add_test(NAME programs/clients COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-python ${run} test_clients.Slow)
set_tests_properties(programs/clients PROPERTIES LABELS programs TIMEOUT 3600 SKIP_RETURN_CODE 77)
