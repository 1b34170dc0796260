# Test doubles in the Sentry's place: they start the real platform and confinement, and then misbehave.
foreach(subject platform broken_sentry hostile_workload stub_calls forged_posts)
  add_executable(wall_${subject} ${subject}.c double.c)
  target_link_libraries(wall_${subject} platform PkgConfig::cmocka PkgConfig::seccomp)
  add_test(NAME wall/${subject} COMMAND wall_${subject})
  set_tests_properties(wall/${subject} PROPERTIES LABELS wall TIMEOUT 300)
endforeach()
target_link_options(wall_forged_posts PRIVATE -Wl,--wrap=kernel_leave)

# The suite `races` once more, under a Sentry that loses every race. The launcher finds it beside its own copy.
add_executable(racing-sentry-kernel racing_sentry.c ${PROJECT_SOURCE_DIR}/sentry/main.c)
target_link_libraries(racing-sentry-kernel PRIVATE hardened kernel)
target_link_options(racing-sentry-kernel PRIVATE -pie -Wl,--wrap=syscall_invoke,--wrap=platform_copy_in)
set_target_properties(racing-sentry-kernel PROPERTIES OUTPUT_NAME sentry-kernel RUNTIME_OUTPUT_DIRECTORY racing)
add_custom_target(racing-programs ALL
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:sentry> $<TARGET_FILE:sentry-gofer> racing
  DEPENDS sentry sentry-gofer racing-sentry-kernel suite_races)
add_test(NAME wall/races COMMAND racing/sentry run --env THE_SENTRY_RACES=1 --ro $<TARGET_FILE:suite_races>
                                 $<TARGET_FILE:suite_races>)
set_tests_properties(wall/races PROPERTIES LABELS wall TIMEOUT 300)
