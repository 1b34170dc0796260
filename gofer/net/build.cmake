# The launcher checks rules with the code by which the network Gofer applies them.
set(net_rule_sources ${sources})
list(FILTER net_rule_sources INCLUDE REGEX "^net/rules/")
target_sources(gofer_rpc PRIVATE ${net_rule_sources})

find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares)

set(net_sources ${sources})
list(FILTER net_sources INCLUDE REGEX "^net/")
list(FILTER net_sources EXCLUDE REGEX "^net/rules/")
add_library(gofer_net STATIC ${net_sources})
target_link_libraries(gofer_net PUBLIC gofer_rpc OpenSSL::SSL PkgConfig::cares)
add_filter(gofer_net net/net_gofer_filter.c)
add_filter(gofer_net net/secret/reader_filter.c)

add_program(sentry-net-gofer SOURCES net/main.c LIBRARIES gofer_net)
