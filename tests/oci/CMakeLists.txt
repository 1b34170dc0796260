# sentry-runsc. The engines' tests are in the second tier. All of them need root, and skip without it.
set(run ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/isolated.py ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py
        ${PROJECT_BINARY_DIR} --folder ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME oci/runtime COMMAND ${run})
set_tests_properties(oci/runtime PROPERTIES LABELS oci TIMEOUT 2400 SKIP_RETURN_CODE 77)

set(before_kubernetes ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/with_kubelet.py)
foreach(topic containerd podman docker kubernetes systemd)
  add_test(NAME programs/oci-${topic} COMMAND ${before_${topic}} ${run} --second-tier test_${topic}.)
  set_tests_properties(programs/oci-${topic} PROPERTIES LABELS programs TIMEOUT 3600 SKIP_RETURN_CODE 77)
endforeach()
