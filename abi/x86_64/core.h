/* The notes of an x86-64 core file. */
#pragma once

#include "abi/signal.h"
#include "abi/x86_64/registers.h"

#define LX_CORE_IDENTIFICATION "\177ELF\2\1\1" /* 64 bits, little-endian, version 1 */
#define LX_CORE_VERSION 1
#define LX_CORE_TYPE 4
#define LX_CORE_MACHINE 62
#define LX_PT_NOTE 4

#define LX_NT_PRPSINFO 3
#define LX_NT_AUXV 6
#define LX_NT_SIGINFO 0x53494749
#define LX_NT_FILE 0x46494c45
#define LX_NOTE_ALIGNMENT 4

struct lx_note_header {
	uint32_t owner_bytes;
	uint32_t content_bytes;
	uint32_t type;
};

struct lx_core_ids {
	int32_t own, parent, group, session;
};

/* NT_PRSTATUS */
struct lx_core_thread {
	int32_t signal, code, error;
	int16_t current_signal;
	uint16_t padding;
	lx_sigset pending;
	lx_sigset blocked;
	struct lx_core_ids ids;
	struct lx_timeval user_time, system_time, children_user_time, children_system_time;
	struct registers registers;
	uint64_t has_fpu;
};

/* NT_PRPSINFO */
struct lx_core_process {
	uint8_t state;
	char state_letter;
	uint8_t is_zombie;
	int8_t nice;
	uint32_t padding;
	uint64_t flags;
	uint32_t user, group;
	struct lx_core_ids ids;
	char name[16];
	char arguments[80];
};

/* NT_FILE: this, then `count` mappings, then as many paths. */
struct lx_core_files {
	uint64_t count;
	uint64_t page_bytes;
};

struct lx_core_mapping {
	uint64_t start, end, offset_pages;
};
