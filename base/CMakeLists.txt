folder_sources(sources)
add_library(base STATIC ${sources})
target_link_libraries(base PUBLIC hardened pthread)
