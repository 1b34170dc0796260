# Policies, `sentry check`, and the recipes for CI and agents. Packaging and real toolchains are in the second tier.
set(run ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${PROJECT_BINARY_DIR} --folder ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME policy/first-tier COMMAND ${run})
add_test(NAME policy/no-namespaces COMMAND ${run} --plain-user --wrapper $<TARGET_FILE:refuse_namespaces> test_policy
                                           test_tools test_actions test_deny_exec test_check)
add_test(NAME policy/hostile-project COMMAND ${run}/networked)
set_tests_properties(policy/first-tier policy/no-namespaces policy/hostile-project PROPERTIES LABELS e2e TIMEOUT 900)

foreach(topic packaging recipes)
  add_test(NAME programs/${topic} COMMAND ${run} --second-tier test_${topic}.)
  set_tests_properties(programs/${topic} PROPERTIES LABELS programs TIMEOUT 3600)
endforeach()
