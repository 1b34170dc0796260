# The kernel's containers, through sentry-runsc with no engine, network or cgroup.

add_test(NAME containers COMMAND ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/oci/isolated.py
                                 ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${PROJECT_BINARY_DIR}
                                 --folder ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(containers PROPERTIES LABELS e2e TIMEOUT 900 SKIP_RETURN_CODE 77)
