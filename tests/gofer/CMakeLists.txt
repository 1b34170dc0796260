# The real sentry-gofer against a stand-in Sentry, on hosts that offer it more or less confinement.
foreach(subject wall rules unruly baton)
  add_executable(gofer_${subject} stand_in.c ${subject}.c)
  target_link_libraries(gofer_${subject} syscall_harness gofer_rpc PkgConfig::seccomp)
  target_compile_definitions(gofer_${subject} PRIVATE GOFER_PATH="$<TARGET_FILE:sentry-gofer>")
  add_dependencies(gofer_${subject} sentry-gofer)
  foreach(host as_is plain_user no_namespaces no_landlock)
    add_test(NAME gofer/${subject}/${host} COMMAND gofer_${subject})
    set_tests_properties(gofer/${subject}/${host} PROPERTIES LABELS gofer TIMEOUT 120
                                                             ENVIRONMENT GOFER_TEST_HOST=${host})
  endforeach()
endforeach()

add_test(NAME gofer/sharing COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/sharing_test.py)
set_tests_properties(gofer/sharing PROPERTIES LABELS gofer TIMEOUT 300 ENVIRONMENT SENTRY=${PROJECT_BINARY_DIR}/sentry)

pkg_check_modules(fuse3 IMPORTED_TARGET fuse3)
if(fuse3_FOUND)
  add_executable(libfuse_mirror libfuse_mirror.c)
  target_link_libraries(libfuse_mirror syscall_harness PkgConfig::fuse3)
  add_test(NAME gofer/libfuse/native COMMAND libfuse_mirror)
  add_test(NAME gofer/libfuse/sandbox COMMAND ${PROJECT_BINARY_DIR}/sentry run --user root $<TARGET_FILE:libfuse_mirror>)
  set_tests_properties(gofer/libfuse/native gofer/libfuse/sandbox PROPERTIES LABELS gofer TIMEOUT 120)
endif()
