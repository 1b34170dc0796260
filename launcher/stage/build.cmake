# What stages add to the launcher: zlib and SHA-1 for git's binary patches, and the program behind `sentry mount`.
pkg_check_modules(stage_libraries REQUIRED zlib libmd)
target_link_libraries(launcher PUBLIC ${stage_libraries_LIBRARIES})

pkg_check_modules(mount_fuse REQUIRED IMPORTED_TARGET fuse3)
add_program(sentry-mount SOURCES stage/mount/main.c LIBRARIES launcher PkgConfig::mount_fuse)
