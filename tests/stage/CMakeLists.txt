# Stages: --stage, diff, apply, undo, discard and mount.
set(run ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${PROJECT_BINARY_DIR} --folder ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME stage/first-tier COMMAND ${run})
add_test(NAME stage/no-namespaces COMMAND ${run} --plain-user --wrapper $<TARGET_FILE:refuse_namespaces>)
set_tests_properties(stage/first-tier stage/no-namespaces PROPERTIES LABELS e2e TIMEOUT 900)

# The syscall suites for filesystems, in a staged folder.
foreach(suite fs_files fs_inotify fs_mapping fs_transfer)
  add_test(NAME staged/${suite} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-staged ${PROJECT_BINARY_DIR}/sentry
                                        $<TARGET_FILE:suite_${suite}>)
  set_tests_properties(staged/${suite} PROPERTIES LABELS syscalls TIMEOUT 300)
endforeach()
