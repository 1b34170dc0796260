# A fuzz target for each parser. With SENTRY_FUZZ they link libFuzzer (see scripts/fuzz). Otherwise each is a
# test that replays its seeds and a fixed series of changes to them.
add_custom_target(fuzzers)

function(add_fuzzer name)
  add_executable(${name}_fuzz ${name}_fuzz.c)
  target_link_libraries(${name}_fuzz hardened ${ARGN})
  add_dependencies(fuzzers ${name}_fuzz)
  if(SENTRY_FUZZ)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name}_fuzz PRIVATE replay.c)
    add_test(NAME fuzz/${name} COMMAND ${name}_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
    set_tests_properties(fuzz/${name} PROPERTIES LABELS fuzz TIMEOUT 300)
  endif()
endfunction()

file(GLOB topics CONFIGURE_DEPENDS *.cmake)
foreach(topic ${topics})
  include(${topic})
endforeach()
