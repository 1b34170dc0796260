# Each NAME_test.c is a cmocka program that links whatever it uses of our libraries.
# The sanitizer build runs them under ASan and UBSan.
file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} launcher kernel PkgConfig::cmocka)
  string(REGEX REPLACE "_test$" "" subject ${name})
  add_test(NAME unit/${subject} COMMAND ${name})
  set_tests_properties(unit/${subject} PROPERTIES LABELS unit TIMEOUT 60)
endforeach()
