#include "sentry/mm/memory_object.h"

#include "base/containers.h"
#include "base/host.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"

/* No filesystem has this device number. */
#define ANONYMOUS_DEVICE UINT64_MAX

struct plain_object {
	struct memory_object object;
	uint64_t charged_bytes;
};

static void plain_object_release(struct memory_object *object)
{
	struct plain_object *plain = CONTAINER_OF(object, struct plain_object, object);
	host_close(object->host_fd);
	memory_uncharge(plain->charged_bytes);
	memory_free(plain);
}

static const struct memory_object_operations plain_operations = {.release = plain_object_release};

void memory_object_init(struct memory_object *object, const struct memory_object_operations *operations,
                        int host_fd, struct memory_identity identity)
{
	*object = (struct memory_object){
	        .references = 1,
	        .operations = operations,
	        .host_fd = host_fd,
	        .identity = identity,
	};
}

struct memory_identity memory_identity_new(void)
{
	return (struct memory_identity){.device = ANONYMOUS_DEVICE, .inode = ++kernel.mm.last_identity};
}

int memory_object_from_host_fd(int host_fd, struct memory_identity identity, struct memory_object **out)
{
	struct plain_object *plain = memory_new(struct plain_object);
	if (!plain) {
		host_close(host_fd);
		return -ENOMEM;
	}
	memory_object_init(&plain->object, &plain_operations, host_fd, identity);
	*out = &plain->object;
	return 0;
}

int memory_object_new(uint64_t size_bytes, struct memory_object **out)
{
	const int host_fd = host_memfd_new("shared", size_bytes);
	/*
	 * The host's reason, such as the Sentry's own descriptor limit, would mean nothing to the workload.
	 */
	if (host_fd < 0)
		return -ENOMEM;
	return memory_object_from_host_fd(host_fd, memory_identity_new(), out);
}

int memory_object_new_charged(uint64_t size_bytes, struct memory_object **out)
{
	OWNED(memory_object) *object = NULL;
	TRY(memory_object_new(size_bytes, &object));
	TRY(memory_charge(size_bytes));
	CONTAINER_OF(object, struct plain_object, object)->charged_bytes = size_bytes;
	*out = TAKE(object);
	return 0;
}

struct memory_object *memory_object_ref(struct memory_object *object)
{
	object->references++;
	return object;
}

void memory_object_unref(struct memory_object *object)
{
	if (--object->references == 0 && object->operations && object->operations->release)
		object->operations->release(object);
}
