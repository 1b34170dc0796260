# The kinds of target that the folders are made of.

# The sources under the current folder, but for programs' entry points, filter tables and build tools.
function(folder_sources variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.S)
  list(FILTER sources EXCLUDE REGEX "(^|/)(main\\.c$|tools/|image/)|_filter\\.c$")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Compiles the table in NAME_filter.c into `const struct filter_program NAME_filter[]`, within `target`.
function(add_filter target table)
  get_filename_component(name ${table} NAME_WE)
  add_executable(compile_${name} ${PROJECT_SOURCE_DIR}/base/tools/filter_compile.c ${table})
  target_link_libraries(compile_${name} PkgConfig::seccomp)
  target_compile_definitions(compile_${name} PRIVATE $<$<BOOL:${SENTRY_SANITIZE}>:SENTRY_SANITIZE>)
  add_custom_command(OUTPUT ${name}_bpf.c COMMAND compile_${name} ${name} ${name}_bpf.c DEPENDS compile_${name})
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}_bpf.c)
endfunction()

add_custom_target(programs)

# A program at the top of the build folder. A STATIC one starts faster and can load no library.
# The global property SENTRY_PROGRAMS lists them all.
function(add_program name)
  cmake_parse_arguments(program "STATIC" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${program_SOURCES})
  target_link_libraries(${name} PRIVATE hardened ${program_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(programs ${name})
  set_property(GLOBAL APPEND PROPERTY SENTRY_PROGRAMS ${name})
  if(program_STATIC AND NOT SENTRY_SANITIZE)
    target_link_options(${name} PRIVATE -static-pie)
  else()
    target_link_options(${name} PRIVATE -pie)
  endif()
endfunction()
