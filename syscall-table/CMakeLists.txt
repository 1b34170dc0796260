add_executable(generate_syscalls tools/generate.c)

set(folder ${PROJECT_BINARY_DIR}/generated/syscall-table)
file(MAKE_DIRECTORY ${folder})
set(table ${CMAKE_CURRENT_SOURCE_DIR}/syscalls.table)
add_custom_command(
  OUTPUT ${folder}/handlers.h ${folder}/dispatch.c ${folder}/rows.c ${folder}/compatibility.md
  COMMAND generate_syscalls ${folder} ${table}
  DEPENDS generate_syscalls ${table})

add_library(syscall_table STATIC ${folder}/rows.c)

# Calls the handlers in sentry/syscalls/.
add_library(syscall_dispatch STATIC ${folder}/dispatch.c)
target_link_libraries(syscall_dispatch PUBLIC syscall_table hardened)

add_custom_target(compatibility-page
  COMMAND ${CMAKE_COMMAND} -E copy ${folder}/compatibility.md ${PROJECT_SOURCE_DIR}/docs/
  DEPENDS syscall_table)
