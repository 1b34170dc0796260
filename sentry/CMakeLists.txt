folder_sources(sources)
add_library(kernel STATIC ${sources})
target_link_libraries(kernel PUBLIC platform gofer_rpc syscall_dispatch)
target_link_libraries(syscall_dispatch INTERFACE kernel)

# Folders that build more than plain sources.
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */build.cmake)
foreach(part ${parts})
  include(${part})
endforeach()

add_program(sentry-kernel STATIC SOURCES main.c LIBRARIES kernel whole_program)
