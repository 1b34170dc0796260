folder_sources(sources)
add_library(platform STATIC ${sources})
target_link_libraries(platform PUBLIC base)
