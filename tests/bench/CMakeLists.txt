add_executable(microbench microbench.c)
target_link_libraries(microbench pthread)
set_target_properties(microbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
