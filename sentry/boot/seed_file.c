#include "sentry/boot/seed_file.h"

/* u32 count | (u8 kind | string path | blob contents)... */
void seed_files_encode(const struct seed_file_list *list, struct writer *writer)
{
	writer_u32(writer, list->count);
	for (uint32_t i = 0; i < list->count; i++) {
		writer_u8(writer, list->files[i].kind);
		writer_string(writer, list->files[i].path);
		writer_blob(writer, list->files[i].contents);
	}
}

int seed_files_decode(struct reader *reader, struct seed_file_list *out)
{
	struct seed_file_list list = {0};
	TRY(reader_u32(reader, &list.count));
	if (list.count > SEED_FILES_MAX)
		return -EBADMSG;

	for (uint32_t i = 0; i < list.count; i++) {
		struct seed_file *file = &list.files[i];
		uint8_t kind;
		TRY(reader_u8(reader, &kind));
		TRY(reader_string(reader, &file->path));
		TRY(reader_blob(reader, &file->contents));
		if (kind >= SEED_KIND_COUNT || file->path[0] != '/')
			return -EBADMSG;
		file->kind = kind;
	}
	*out = list;
	return 0;
}
