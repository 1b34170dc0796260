pkg_check_modules(launcher_libraries REQUIRED yaml-0.1 json-c)

folder_sources(sources)
add_library(launcher STATIC ${sources})
target_link_libraries(launcher PUBLIC base syscall_table kernel ${launcher_libraries_LIBRARIES})

add_program(sentry STATIC SOURCES main.c LIBRARIES launcher)
target_compile_definitions(launcher PUBLIC SENTRY_VERSION="${PROJECT_VERSION}")
include(stage/build.cmake)

# `sentry check --surface` reads the Gofers' filters, without linking the Gofers.
foreach(filter gofer_filter net_gofer_filter)
  add_custom_command(OUTPUT ${filter}_bpf.c COMMAND compile_${filter} ${filter} ${filter}_bpf.c DEPENDS compile_${filter})
  target_sources(launcher PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${filter}_bpf.c)
endforeach()

# The man pages and the completion, from the tables of options and subcommands.
add_executable(manual_fill tools/manual_fill.c)
target_link_libraries(manual_fill launcher)
set(manual_folder ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${manual_folder})
foreach(page sentry.1 sentry-runsc.1 sentry-policy.5 sentry.bash)
  set(template ${CMAKE_CURRENT_SOURCE_DIR}/manual/${page}.in)
  add_custom_command(OUTPUT ${manual_folder}/${page} COMMAND manual_fill ${template} ${manual_folder}/${page}
                     DEPENDS manual_fill ${template})
  list(APPEND pages ${manual_folder}/${page})
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
