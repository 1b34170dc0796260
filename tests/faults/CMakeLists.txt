# What sentry does when the host or its own limits refuse it something, and when its processes are killed.

# The shipped programs again, from the same objects, with injector.c between them and what they allocate.
add_library(fault_injector OBJECT injector.c)
target_link_libraries(fault_injector PUBLIC base)
foreach(function malloc calloc realloc memory_charge host_syscall)
  target_link_options(fault_injector INTERFACE -Wl,--wrap=${function})
endforeach()

add_custom_target(fault-programs DEPENDS programs refuse_namespaces fault_sweep fault_exhaustion fault_churn fault_journal)
foreach(program sentry sentry-kernel sentry-gofer sentry-net-gofer)
  foreach(property SOURCES SOURCE_DIR LINK_LIBRARIES LINK_OPTIONS)
    get_target_property(${property} ${program} ${property})
  endforeach()
  list(TRANSFORM SOURCES PREPEND ${SOURCE_DIR}/ REGEX "^[^/]")
  add_executable(faulty-${program} ${SOURCES})
  target_link_libraries(faulty-${program} PRIVATE fault_injector ${LINK_LIBRARIES})
  target_link_options(faulty-${program} PRIVATE ${LINK_OPTIONS})
  set_target_properties(faulty-${program} PROPERTIES OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY faulty)
  add_dependencies(fault-programs faulty-${program})
endforeach()

# The workloads.
file(GLOB sweep_sources CONFIGURE_DEPENDS sweep/*.c)
add_executable(fault_sweep ${sweep_sources})
target_link_libraries(fault_sweep pthread rt -static)
file(GLOB exhaustion_sources CONFIGURE_DEPENDS exhaustion/*.c)
add_executable(fault_exhaustion ${exhaustion_sources})
target_link_libraries(fault_exhaustion syscall_harness)
foreach(workload churn journal)
  add_executable(fault_${workload} ${workload}.c)
  target_link_libraries(fault_${workload} pthread -static)
endforeach()

set(run ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${PROJECT_BINARY_DIR} --folder ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME faults/default COMMAND ${run})
add_test(NAME faults/network COMMAND ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/network/run.py ${PROJECT_BINARY_DIR}
                                     --folder ${CMAKE_CURRENT_SOURCE_DIR}/network)
set_tests_properties(faults/default faults/network PROPERTIES LABELS faults TIMEOUT 900 SKIP_RETURN_CODE 77)

add_test(NAME faults/ptrace COMMAND ${run} --platform ptrace)
add_test(NAME faults/kvm COMMAND $<TARGET_FILE:require_kvm> ${run} --platform kvm)
set_tests_properties(faults/kvm PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME faults/no-namespaces COMMAND ${run} --wrapper $<TARGET_FILE:refuse_namespaces>)
add_test(NAME faults/full-size COMMAND ${run} --second-tier)
set_tests_properties(faults/ptrace faults/kvm faults/no-namespaces faults/full-size PROPERTIES LABELS programs TIMEOUT 3600)
