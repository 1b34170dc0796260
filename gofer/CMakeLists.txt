add_library(gofer_rpc INTERFACE)
