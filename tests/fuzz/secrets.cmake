add_fuzzer(http gofer_net)
add_fuzzer(secret_exchange gofer_net)
add_fuzzer(secret_specification launcher)
add_fuzzer(secrets_wire gofer_rpc)
