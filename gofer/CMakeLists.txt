folder_sources(sources)

set(rpc_sources ${sources})
list(FILTER rpc_sources INCLUDE REGEX "^(rpc|rules)/")
add_library(gofer_rpc STATIC ${rpc_sources})
target_link_libraries(gofer_rpc PUBLIC base)

set(fs_sources ${sources})
list(FILTER fs_sources INCLUDE REGEX "^fs/")
add_library(gofer_fs STATIC ${fs_sources})
target_link_libraries(gofer_fs PUBLIC gofer_rpc)
add_filter(gofer_fs fs/gofer_filter.c)

add_program(sentry-gofer STATIC SOURCES fs/main.c LIBRARIES gofer_fs whole_program)

file(GLOB other_builds CONFIGURE_DEPENDS */build.cmake)
foreach(other_build ${other_builds})
  include(${other_build})
endforeach()
