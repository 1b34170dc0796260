add_fuzzer(fpu_image platform)
add_fuzzer(trap_frame platform)
