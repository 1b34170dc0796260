# The vDSO is linked as a shared object of its own, and embedded in the kernel.
set(vdso_script ${CMAKE_CURRENT_LIST_DIR}/image/vdso.lds)
add_library(vdso MODULE ${CMAKE_CURRENT_LIST_DIR}/image/vdso.c)
target_compile_options(vdso PRIVATE -O2 -ffreestanding -fno-stack-protector -fno-jump-tables -mgeneral-regs-only)
target_link_options(vdso PRIVATE -nostdlib -s
  LINKER:-T,${vdso_script},-soname,linux-vdso.so.1,--hash-style=both,--build-id=none,--no-undefined,-Bsymbolic
  LINKER:-z,norelro,-z,max-page-size=4096)
set_target_properties(vdso PROPERTIES LINK_DEPENDS ${vdso_script} PREFIX "")

set(vdso_image ${CMAKE_CURRENT_BINARY_DIR}/vdso.so)
add_dependencies(kernel vdso)
target_sources(kernel PRIVATE ${CMAKE_CURRENT_LIST_DIR}/image/embed.S)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/image/embed.S PROPERTIES
  OBJECT_DEPENDS ${vdso_image} COMPILE_DEFINITIONS VDSO_IMAGE_PATH="${vdso_image}")
