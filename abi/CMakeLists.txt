add_library(abi INTERFACE)
