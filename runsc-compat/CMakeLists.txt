pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

folder_sources(sources)
add_library(runsc_compat STATIC ${sources})
target_link_libraries(runsc_compat PUBLIC launcher ${seccomp_LIBRARIES})
target_compile_definitions(runsc_compat PUBLIC SENTRY_VERSION="${PROJECT_VERSION}")

add_program(sentry-runsc STATIC SOURCES main.c LIBRARIES runsc_compat)
add_program(sentry-systemd SOURCES systemd/main.c LIBRARIES base PkgConfig::systemd)
