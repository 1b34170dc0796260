# End-to-end tests of hidden and protected files, --disk and the audit log.
set(run ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${PROJECT_BINARY_DIR} --folder ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME guard/as-is COMMAND ${run})
add_test(NAME guard/no-namespaces COMMAND ${run} --plain-user --wrapper $<TARGET_FILE:refuse_namespaces>)
set_tests_properties(guard/as-is guard/no-namespaces PROPERTIES LABELS guard TIMEOUT 600)

add_test(NAME guard/network COMMAND ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/network/run.py ${PROJECT_BINARY_DIR}
                                    --folder ${CMAKE_CURRENT_SOURCE_DIR}/network)
set_tests_properties(guard/network PROPERTIES LABELS guard TIMEOUT 600 SKIP_RETURN_CODE 77)
