# Secrets and the HTTP parser. The tests of real clients are in the second tier, which has the label `programs`.

foreach(subject http scrubber exchange)
  add_executable(${subject}_test ${subject}_test.c)
  target_link_libraries(${subject}_test gofer_net PkgConfig::cmocka)
  add_test(NAME unit/${subject} COMMAND ${subject}_test)
  set_tests_properties(unit/${subject} PROPERTIES LABELS unit TIMEOUT 60)
endforeach()
