# Test doubles in the Sentry's place: they start the real platform and confinement, and then misbehave.
foreach(subject platform broken_sentry hostile_workload stub_calls)
  add_executable(wall_${subject} ${subject}.c double.c)
  target_link_libraries(wall_${subject} platform PkgConfig::cmocka PkgConfig::seccomp)
  add_test(NAME wall/${subject} COMMAND wall_${subject})
  set_tests_properties(wall/${subject} PROPERTIES LABELS wall TIMEOUT 300)
endforeach()
