/*
 * From the top down: a null word, the path, the environment's strings, the arguments' strings, padding, the
 * machine's name, random bytes, the auxiliary vector, envp, argv, and argc at the stack pointer.
 */
#include "sentry/loader/stack.h"

#include <string.h>

#include "abi/time.h"
#include "base/memory.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"
#include "sentry/loader/x86_64/machine.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/region.h"
#include "sentry/security/cred.h"

/* Room for all that has a fixed size. */
#define FIXED_PART_BYTES 1024

/* The stack as it is put together in the Sentry, so that one copy writes it all. */
struct stack_image {
	uint8_t *data;
	uint64_t base;    /* the address of `data[0]` */
	uint64_t pointer; /* the lowest address in use */
};

struct pushed_addresses {
	uint64_t path;
	uint64_t machine_name;
	uint64_t random;
};

uint64_t stack_needed_bytes(const struct stack_contents *contents)
{
	const struct program *program = contents->program;
	const uint64_t pointer_count = (uint64_t)program->arguments.count + program->environment.count;
	return FIXED_PART_BYTES + contents->padding_bytes + program->path.length +
	       program->arguments.packed.length + program->environment.packed.length +
	       pointer_count * sizeof(guest_addr);
}

static uint8_t *reserve(struct stack_image *image, size_t size)
{
	CHECK(size <= image->pointer - image->base);
	image->pointer -= size;
	return image->data + (image->pointer - image->base);
}

static uint64_t push(struct stack_image *image, const void *bytes, size_t size)
{
	memcpy(reserve(image, size), bytes, size);
	return image->pointer;
}

static uint64_t push_strings(struct stack_image *image, const struct string_list *list)
{
	return push(image, text_string(&list->packed), list->packed.length);
}

/* The pointers to a list's strings, which are at `address`, and a null one. */
static void push_pointers(struct stack_image *image, const struct string_list *list, uint64_t address)
{
	uint8_t *array = reserve(image, (list->count + 1) * sizeof(guest_addr));
	size_t offset = 0;
	for (size_t i = 0; i < list->count; i++) {
		const guest_addr pointer = {address + offset};
		memcpy(array + i * sizeof pointer, &pointer, sizeof pointer);
		offset += strlen(list->packed.data + offset) + 1;
	}
}

static void set_auxiliary_vector(struct mm *mm, const struct stack_contents *contents,
                                 struct pushed_addresses pushed)
{
	const struct elf_file *main = &contents->program->main;
	const struct cred *cred = contents->cred;
	const uint64_t vector[][2] = {
	        {LX_AT_SYSINFO_EHDR, contents->vdso_address},
	        {LX_AT_MINSIGSTKSZ, kernel.host->min_signal_stack_bytes},
	        {LX_AT_HWCAP, kernel.host->hwcap},
	        {LX_AT_PAGESZ, LX_PAGE_SIZE},
	        {LX_AT_CLKTCK, LX_USER_HZ},
	        {LX_AT_PHDR, contents->program_bias + main->summary.segment_table_address},
	        {LX_AT_PHENT, sizeof(struct lx_elf_segment)},
	        {LX_AT_PHNUM, main->header.segment_count},
	        {LX_AT_BASE, contents->interpreter_bias},
	        {LX_AT_FLAGS, 0},
	        {LX_AT_ENTRY, contents->program_bias + main->header.entry},
	        {LX_AT_UID, cred_show_user(cred, cred->user.real)},
	        {LX_AT_EUID, cred_show_user(cred, cred->user.effective)},
	        {LX_AT_GID, cred_show_group(cred, cred->group.real)},
	        {LX_AT_EGID, cred_show_group(cred, cred->group.effective)},
	        {LX_AT_SECURE, contents->secure},
	        {LX_AT_RANDOM, pushed.random},
	        {LX_AT_HWCAP2, kernel.host->hwcap2},
	        {LX_AT_EXECFN, pushed.path},
	        {LX_AT_PLATFORM, pushed.machine_name},
	        {LX_AT_NULL, 0},
	};
	_Static_assert(sizeof vector <= sizeof mm->auxiliary_vector,
	               "an address space keeps the whole vector");
	memcpy(mm->auxiliary_vector, vector, sizeof vector);
	mm->auxiliary_word_count = sizeof vector / sizeof(uint64_t);
}

static void push_tables(struct stack_image *image, struct mm *mm, const struct program *program)
{
	const uint64_t argument_count = program->arguments.count;
	const uint64_t word_count =
	        1 + (argument_count + 1) + (program->environment.count + 1) + mm->auxiliary_word_count;
	reserve(image, (image->pointer - word_count * sizeof(uint64_t)) % MACHINE_STACK_ALIGNMENT);

	push(image, mm->auxiliary_vector, mm->auxiliary_word_count * sizeof(uint64_t));
	push_pointers(image, &program->environment, mm->layout.environment_start);
	push_pointers(image, &program->arguments, mm->layout.arguments_start);
	mm->layout.stack_start = push(image, &argument_count, sizeof argument_count);
}

int stack_write(struct mm *mm, const struct stack_contents *contents)
{
	const struct program *program = contents->program;
	const uint64_t capacity = stack_needed_bytes(contents);
	SCOPED uint8_t *data = memory_alloc(capacity);
	if (!data)
		return -ENOMEM;
	struct stack_image image = {.data = data, .base = contents->top - capacity, .pointer = contents->top};
	struct mm_layout *layout = &mm->layout;
	struct pushed_addresses pushed;

	reserve(&image, sizeof(guest_addr));
	pushed.path = push(&image, text_string(&program->path), program->path.length + 1);
	layout->environment_end = image.pointer;
	layout->environment_start = push_strings(&image, &program->environment);
	layout->arguments_end = image.pointer;
	layout->arguments_start = push_strings(&image, &program->arguments);
	reserve(&image, contents->padding_bytes);
	pushed.machine_name = push(&image, MACHINE_NAME, sizeof MACHINE_NAME);
	pushed.random = push(&image, contents->random, sizeof contents->random);
	set_auxiliary_vector(mm, contents, pushed);
	push_tables(&image, mm, program);

	const size_t size = contents->top - image.pointer;
	const long copied =
	        mm_copy_out(mm, GUEST_ADDR(image.pointer), data + (image.pointer - image.base), size);
	return copied == (long)size ? 0 : -ENOMEM;
}
