add_fuzzer(policy launcher)
add_fuzzer(quantity launcher)
add_fuzzer(neutraliser launcher)
add_fuzzer(filter_reach launcher)
