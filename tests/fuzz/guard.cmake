add_fuzzer(git_config gofer_rpc)
add_fuzzer(guard_rules gofer_rpc)
add_fuzzer(audit_log launcher)
