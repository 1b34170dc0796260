folder_sources(sources)
add_library(launcher STATIC ${sources})
target_link_libraries(launcher PUBLIC base syscall_table kernel)

add_program(sentry STATIC SOURCES main.c LIBRARIES launcher)
target_compile_definitions(sentry PRIVATE SENTRY_VERSION="${PROJECT_VERSION}")
