#include "gofer/rules/linked.h"

#include <sys/stat.h>

void linked_files_find(const struct guard_settings *settings, const struct rules *rules,
                       struct linked_files *files)
{
	for (uint32_t i = 0; i < settings->rule_count; i++) {
		const char *path = settings->rules[i].path;
		struct stat file;
		if (path[0] == '/' && lstat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink > 1)
			files->each[files->count++] = (struct linked_file){file.st_dev, file.st_ino,
			                                                   place_of_path(rules, path).traits};
	}
}

uint8_t linked_file_traits(const struct linked_files *files, uint64_t device, uint64_t inode)
{
	uint8_t traits = 0;
	for (uint32_t i = 0; i < files->count; i++)
		if (files->each[i].device == device && files->each[i].inode == inode)
			traits |= files->each[i].traits;
	return traits;
}
