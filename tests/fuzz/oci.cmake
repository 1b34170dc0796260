add_fuzzer(oci_spec runsc_compat)
add_fuzzer(oci_record runsc_compat)
add_fuzzer(oci_flags runsc_compat)
