/*
 * What a platform implements. Each member does what its namesake in platform.h says. A platform defines its
 * own threads and spaces, which are opaque to every caller.
 */
#pragma once

#include "platform/platform.h"

struct platform_operations {
	__typeof__(platform_address_limit) *address_limit;
	__typeof__(platform_thread_new) *thread_new;
	__typeof__(platform_thread_clone) *thread_clone;
	__typeof__(platform_thread_free) *thread_free;
	__typeof__(platform_thread_space) *thread_space;
	__typeof__(platform_space_ref) *space_ref;
	__typeof__(platform_space_unref) *space_unref;
	__typeof__(platform_space_hold) *space_hold;
	__typeof__(platform_space_release) *space_release;
	__typeof__(platform_thread_run) *thread_run;
	__typeof__(platform_direct_entry) *direct_entry;
	__typeof__(platform_space_use_direct_entry) *space_use_direct_entry;
	__typeof__(platform_thread_interrupt) *thread_interrupt;
	__typeof__(platform_thread_doom) *thread_doom;
	__typeof__(platform_thread_on_death) *thread_on_death;
	__typeof__(platform_thread_kill) *thread_kill;
	__typeof__(platform_thread_footprint) *thread_footprint;
	__typeof__(platform_thread_cpu_time) *thread_cpu_time;
	__typeof__(platform_thread_memory_usage) *thread_memory_usage;
	__typeof__(platform_thread_page_states) *thread_page_states;
	__typeof__(platform_thread_finish) *thread_finish;
	__typeof__(platform_map) *map;
	__typeof__(platform_unmap) *unmap;
	__typeof__(platform_protect) *protect;
	__typeof__(platform_move) *move;
	__typeof__(platform_advise) *advise;
	__typeof__(platform_residency) *residency;
	__typeof__(platform_compare_and_swap) *compare_and_swap;
	__typeof__(platform_copy_in) *copy_in;
	__typeof__(platform_copy_out) *copy_out;

	/* May be left out. */
	__typeof__(platform_transfer) *transfer;
	__typeof__(platform_parcel_take) *parcel_take;
	__typeof__(platform_parcel_give) *parcel_give;
	/* A platform without nurseries leaves out all three. */
	__typeof__(platform_nursery_new) *nursery_new;
	__typeof__(platform_nursery_free) *nursery_free;
	__typeof__(platform_nursery_processes) *nursery_processes;

	/* Writes plain XSAVE state. */
	int (*fpu_get)(struct platform_thread *thread, void *image);
	/* The image has been checked. */
	int (*fpu_set)(struct platform_thread *thread, const void *image);
};

/* Set once, by platform_start. */
extern const struct platform_operations *platform_operations;
