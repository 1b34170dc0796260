/* platform.h on stubs, for the seccomp and ptrace platforms. */
#pragma once

#include "platform/operations.h"

extern const struct platform_operations stubs_operations;

__typeof__(platform_address_limit) stubs_address_limit;
__typeof__(platform_thread_new) stubs_thread_new;
__typeof__(platform_thread_clone) stubs_thread_clone;
__typeof__(platform_thread_free) stubs_thread_free;
__typeof__(platform_thread_space) stubs_thread_space;
__typeof__(platform_space_ref) stubs_space_ref;
__typeof__(platform_space_unref) stubs_space_unref;
__typeof__(platform_space_hold) stubs_space_hold;
__typeof__(platform_space_release) stubs_space_release;
__typeof__(platform_thread_run) stubs_thread_run;
__typeof__(platform_direct_entry) stubs_direct_entry;
__typeof__(platform_space_use_direct_entry) stubs_space_use_direct_entry;
__typeof__(platform_thread_interrupt) stubs_thread_interrupt;
__typeof__(platform_thread_doom) stubs_thread_doom;
__typeof__(platform_thread_on_death) stubs_thread_on_death;
__typeof__(platform_thread_cpu_time) stubs_thread_cpu_time;
__typeof__(platform_thread_memory_usage) stubs_thread_memory_usage;
__typeof__(platform_thread_page_states) stubs_thread_page_states;
__typeof__(platform_thread_finish) stubs_thread_finish;
__typeof__(platform_map) stubs_map;
__typeof__(platform_unmap) stubs_unmap;
__typeof__(platform_protect) stubs_protect;
__typeof__(platform_move) stubs_move;
__typeof__(platform_advise) stubs_advise;
__typeof__(platform_residency) stubs_residency;
__typeof__(platform_compare_and_swap) stubs_compare_and_swap;
__typeof__(platform_copy_in) stubs_copy_in;
__typeof__(platform_copy_out) stubs_copy_out;
__typeof__(platform_thread_footprint) stubs_thread_footprint;
__typeof__(platform_nursery_new) stubs_nursery_new;
__typeof__(platform_nursery_free) stubs_nursery_free;
__typeof__(platform_nursery_processes) stubs_nursery_processes;
__typeof__(platform_transfer) stubs_transfer;
