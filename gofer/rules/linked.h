/* A rule for one path holds for the file that has it, under its other hard links too. */
#pragma once

#include "gofer/rules/place.h"

struct linked_files {
	uint32_t count;
	struct linked_file {
		uint64_t device;
		uint64_t inode;
		uint8_t traits; /* enum place_trait */
	} each[GUARD_MAX_RULES];
};

/* Looks at the host for the rules' files that have more than one name. `files` is zeroed. */
void linked_files_find(const struct guard_settings *settings, const struct rules *rules,
                       struct linked_files *files);

/* What the rules say of this file, by whatever name it is reached. */
uint8_t linked_file_traits(const struct linked_files *files, uint64_t device, uint64_t inode);
