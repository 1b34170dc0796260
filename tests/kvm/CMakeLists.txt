# Tests of the KVM platform. Those that need /dev/kvm are skipped without it. tests/syscalls/ adds kvm/SUITE.
add_executable(require_kvm require_kvm.c)
target_link_libraries(require_kvm platform)
add_executable(kvm_wall wall.c ../wall/double.c)
target_link_libraries(kvm_wall platform PkgConfig::cmocka PkgConfig::seccomp)

function(add_kvm_test name label timeout)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT ${timeout} SKIP_RETURN_CODE 77)
endfunction()

set(run ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/e2e/run.py ${PROJECT_BINARY_DIR} --platform kvm)
set(run_here ${run} --folder ${CMAKE_CURRENT_SOURCE_DIR})
add_kvm_test(wall/kvm wall 300 require_kvm $<TARGET_FILE:kvm_wall>)
add_kvm_test(e2e/kvm e2e 900 require_kvm ${run})
add_kvm_test(e2e/kvm-machine e2e 300 require_kvm ${run_here} test_machine.)
add_kvm_test(e2e/kvm-unusable e2e 300 ${run_here} test_unusable.)
add_kvm_test(e2e/kvm-runtime e2e 900 require_kvm ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/oci/isolated.py
             ${run_here} test_runtime.)
add_kvm_test(programs/kvm-toolchains programs 3600 require_kvm ${run} --second-tier test_toolchains.)

# On an emulated AMD processor, where `syscall` enters ring 0, and KVM pages in each of its two ways.
set(emulate ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/emulated_host.py ${PROJECT_BINARY_DIR})
set(suites "${CMAKE_CURRENT_SOURCE_DIR}/run_suites ${PROJECT_BINARY_DIR}")
add_kvm_test(programs/kvm-svm-nested programs 3600 ${emulate} ${suites})
add_kvm_test(programs/kvm-svm-shadow programs 3600 ${emulate} --no-nested-paging ${suites})
set_tests_properties(programs/kvm-svm-nested programs/kvm-svm-shadow PROPERTIES RESOURCE_LOCK emulated-host)
