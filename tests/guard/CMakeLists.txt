# End-to-end tests of hidden and protected files, --disk and the audit log.
set(run ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${PROJECT_BINARY_DIR} --folder ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME guard/as-is COMMAND ${run})
add_test(NAME guard/no-namespaces COMMAND ${run} --plain-user --wrapper $<TARGET_FILE:refuse_namespaces>)
set_tests_properties(guard/as-is guard/no-namespaces PROPERTIES LABELS guard TIMEOUT 600)
