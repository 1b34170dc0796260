/* Standing between the product and one of its functions, with the linker's --wrap. */
#pragma once

/* Begins the definition of what other objects then get for `name`. It can call the original as real_NAME. */
#define WRAP(type, name, ...)                                                                                \
	type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                              \
	type wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                           \
	type wrapped_##name(__VA_ARGS__)
