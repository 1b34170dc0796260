# Long-lived sandboxes and `sentry mcp`. The test with the official MCP SDK has the label `programs`.

set(run ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${PROJECT_BINARY_DIR} --folder ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME named/plain-user COMMAND ${run} --plain-user)
add_test(NAME named/ptrace COMMAND ${run} --platform ptrace)
set_tests_properties(named/plain-user named/ptrace PROPERTIES LABELS e2e TIMEOUT 900)

add_test(NAME programs/mcp-sdk COMMAND ${run} --second-tier)
set_tests_properties(programs/mcp-sdk PROPERTIES LABELS programs TIMEOUT 1800)
