/* Text that a workload hands to the kernel: the options of each type of filesystem, id maps and numbers. */
#include <string.h>

#include "sentry/fs/synthetic/synthetic.h"
#include "sentry/security/cred.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/small_kernel.h"

#define MAX_NUMBERS 4

static void options_try(struct task *task, const struct filesystem_type *type, const char *options)
{
	OWNED(filesystem) *filesystem = NULL;
	if (type->mount(task, options, &filesystem) < 0)
		return;
	OWNED(text) shown = {0};
	if (filesystem->operations->remount)
		IGNORE(filesystem->operations->remount(filesystem, options));
	if (filesystem->operations->show_options)
		filesystem->operations->show_options(filesystem, &shown);
	CHECK(!strpbrk(text_string(&shown), " \n"));
}

static void id_map_try(struct task *task, struct bytes text)
{
	OWNED(user_namespace) *namespace = NULL;
	CHECK(user_namespace_new(task->cred, &namespace) == 0);
	if (id_map_write(namespace, ID_USER, task->cred, task->cred, text) < 0)
		return;
	for (uint32_t inside = 0; inside <= UINT8_MAX; inside++) {
		const uint32_t outside = id_to_kernel(namespace, ID_USER, inside);
		CHECK(outside == ID_INVALID || id_from_kernel(namespace, ID_USER, outside) == inside);
	}
}

static void text_try(struct task *task, void *argument)
{
	const struct bytes *input = argument;
	OWNED(text) options = {0};
	text_append(&options, *input);
	const struct filesystem_type *type;
	for (size_t i = 0; (type = filesystem_type_at(i)); i++)
		options_try(task, type, text_string(&options));
	id_map_try(task, *input);
	__int128 numbers[MAX_NUMBERS];
	CHECK(synthetic_parse_numbers(*input, numbers, MAX_NUMBERS) <= MAX_NUMBERS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	small_kernel_run(text_try, &(struct bytes){data, size});
	return 0;
}
