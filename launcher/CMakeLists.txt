pkg_check_modules(launcher_libraries REQUIRED yaml-0.1 json-c)

folder_sources(sources)
add_library(launcher STATIC ${sources})
target_link_libraries(launcher PUBLIC base syscall_table kernel ${launcher_libraries_LIBRARIES})

add_program(sentry STATIC SOURCES main.c LIBRARIES launcher)
target_compile_definitions(sentry PRIVATE SENTRY_VERSION="${PROJECT_VERSION}")
