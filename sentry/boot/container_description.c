#include "sentry/boot/container_description.h"

#include <string.h>

#include "base/memory.h"

static void optional_string_encode(const char *string, struct writer *writer)
{
	writer_u8(writer, string != NULL);
	if (string)
		writer_string(writer, string);
}

static int optional_string_decode(struct reader *reader, const char **string)
{
	bool is_given;
	TRY(reader_bool(reader, &is_given));
	return is_given ? reader_string(reader, string) : 0;
}

static void mount_encode(const struct mount_description *mount, struct writer *writer)
{
	writer_u8(writer, mount->kind);
	writer_string(writer, mount->destination);
	writer_string(writer, mount->kind == MOUNT_SYMLINK ? mount->link_target : "");
	writer_u8(writer, mount->read_only);
	writer_u8(writer, mount->system);
	writer_u8(writer, mount->copies_up);
	writer_u32(writer, mount->flags);
	optional_string_encode(mount->options, writer);
	writer_u32(writer, mount->mode);
	writer_u32(writer, mount->user_id);
	writer_u32(writer, mount->group_id);
}

static int mount_decode(struct reader *reader, struct mount_description *mount)
{
	mount->kind = TRY(reader_choice(reader, MOUNT_KIND_COUNT));
	TRY(reader_string(reader, &mount->destination));
	TRY(reader_string(reader, &mount->link_target));
	TRY(reader_bool(reader, &mount->read_only));
	TRY(reader_bool(reader, &mount->system));
	TRY(reader_bool(reader, &mount->copies_up));
	TRY(reader_u32(reader, &mount->flags));
	TRY(optional_string_decode(reader, &mount->options));
	TRY(reader_u32(reader, &mount->mode));
	TRY(reader_u32(reader, &mount->user_id));
	TRY(reader_u32(reader, &mount->group_id));
	return mount->destination[0] == '/' ? 0 : -EBADMSG;
}

static void device_encode(const struct device_description *device, struct writer *writer)
{
	writer_string(writer, device->path);
	writer_u32(writer, device->mode);
	writer_u32(writer, device->major);
	writer_u32(writer, device->minor);
	writer_u32(writer, device->user_id);
	writer_u32(writer, device->group_id);
}

static int device_decode(struct reader *reader, struct device_description *device)
{
	TRY(reader_string(reader, &device->path));
	TRY(reader_u32(reader, &device->mode));
	TRY(reader_u32(reader, &device->major));
	TRY(reader_u32(reader, &device->minor));
	TRY(reader_u32(reader, &device->user_id));
	TRY(reader_u32(reader, &device->group_id));
	return device->path[0] == '/' ? 0 : -EBADMSG;
}

static void files_encode(const struct container_description *container, struct writer *writer)
{
	writer_u32(writer, container->mount_count);
	for (uint32_t i = 0; i < container->mount_count; i++)
		mount_encode(&container->mounts[i], writer);
	writer_u32(writer, container->device_count);
	for (uint32_t i = 0; i < container->device_count; i++)
		device_encode(&container->devices[i], writer);
	string_list_encode(container->sysctls, writer);
	string_list_encode(container->read_only_paths, writer);
	string_list_encode(container->masked_paths, writer);
}

static int files_decode(struct reader *reader, struct container_description *container)
{
	TRY(reader_array(reader, DESCRIPTION_MAX_MOUNTS, sizeof *container->mounts, &container->mount_count,
	                 &container->mounts));
	for (uint32_t i = 0; i < container->mount_count; i++)
		TRY(mount_decode(reader, &container->mounts[i]));
	TRY(reader_array(reader, CONTAINER_MAX_DEVICES, sizeof *container->devices, &container->device_count,
	                 &container->devices));
	for (uint32_t i = 0; i < container->device_count; i++)
		TRY(device_decode(reader, &container->devices[i]));
	TRY(string_list_decode(reader, &container->sysctls));
	TRY(string_list_decode(reader, &container->read_only_paths));
	return string_list_decode(reader, &container->masked_paths);
}

void container_description_encode(const struct container_description *container, struct writer *writer)
{
	writer_string(writer, container->id ? container->id : "");
	optional_string_encode(container->hostname, writer);
	optional_string_encode(container->domainname, writer);
	files_encode(container, writer);
	writer_u64(writer, container->own_namespaces);
	optional_string_encode(container->pid_namespace_of, writer);
	limits_encode(&container->limits, writer);
	writer_u8(writer, container->has_nursery);
	writer_u8(writer, container->is_from_engine);
	writer_u8(writer, container->denies_fuse);
}

int container_description_decode(struct reader *reader, struct container_description *container)
{
	TRY(reader_string(reader, &container->id));
	TRY(optional_string_decode(reader, &container->hostname));
	TRY(optional_string_decode(reader, &container->domainname));
	TRY(files_decode(reader, container));
	TRY(reader_u64(reader, &container->own_namespaces));
	TRY(optional_string_decode(reader, &container->pid_namespace_of));
	TRY(limits_decode(reader, &container->limits));
	TRY(reader_bool(reader, &container->has_nursery));
	TRY(reader_bool(reader, &container->is_from_engine));
	TRY(reader_bool(reader, &container->denies_fuse));
	return strlen(container->id) <= CONTAINER_MAX_ID_BYTES ? 0 : -EBADMSG;
}

void container_description_cleanup(struct container_description *container)
{
	memory_free(container->mounts);
	memory_free(container->devices);
	memory_free(container->sysctls.strings);
	memory_free(container->read_only_paths.strings);
	memory_free(container->masked_paths.strings);
}
