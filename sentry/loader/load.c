/*
 * The second step of loading: laying out a new address space. No other task knows of it yet, so its mutex is
 * not needed. Each mapping is a round trip to the platform, so nothing is reserved first and mapped again.
 */
#include "abi/personality.h"
#include "base/host.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/limits/group.h"
#include "sentry/loader/stack.h"
#include "sentry/loader/x86_64/machine.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/operations.h"
#include "sentry/time/vdso.h"

/* A stack starts this large if its limits allow, and grows on faults from there. */
#define INITIAL_STACK_BYTES (8 * MIB)
#define SPARE_STACK_BYTES (128 * KIB)
/* The least and the most room that is left for it below its top. */
#define MIN_STACK_ROOM_BYTES (128 * MIB)
#define MAX_STACK_ROOM_BYTES (1024 * GIB)

/* How far each part is moved from its usual place. */
struct displacements {
	uint64_t stack;
	uint64_t stack_pointer;
	uint64_t mappings;
	uint64_t program;
	uint64_t heap;
};

static struct displacements choose_displacements(const struct task *task, bool secure)
{
	struct displacements random = {0};
	if ((task->attributes.personality & LX_ADDR_NO_RANDOMIZE) && !secure)
		return random;
	host_random(&random, sizeof random);
	random.stack &= MACHINE_STACK_RANDOM_BYTES - LX_PAGE_SIZE;
	random.stack_pointer &= MACHINE_STACK_POINTER_RANDOM_BYTES - 1;
	random.mappings &= MACHINE_MAPPING_RANDOM_BYTES - LX_PAGE_SIZE;
	random.program &= MACHINE_MAPPING_RANDOM_BYTES - LX_PAGE_SIZE;
	random.heap &= MACHINE_HEAP_RANDOM_BYTES - LX_PAGE_SIZE;
	return random;
}

static uint32_t segment_protection(const struct lx_elf_segment *segment)
{
	return (segment->flags & LX_PF_R ? LX_PROT_READ : 0) |
	       (segment->flags & LX_PF_W ? LX_PROT_WRITE : 0) | (segment->flags & LX_PF_X ? LX_PROT_EXEC : 0);
}

/* `backing` is that of the file's first byte. */
static int map_segment(const struct mm_editor *editor, const struct lx_elf_segment *segment, uint64_t bias,
                       struct region_attributes backing)
{
	const uint64_t start = bias + segment->address;
	const uint64_t file_end = start + segment->file_size;
	const struct range from_file = {align_down(start, LX_PAGE_SIZE), align_up(file_end, LX_PAGE_SIZE)};
	const struct range zeros = {segment->file_size ? from_file.end : from_file.start,
	                            align_up(start + segment->memory_size, LX_PAGE_SIZE)};

	backing.protection = segment_protection(segment);
	backing.offset = align_down(segment->offset, LX_PAGE_SIZE);
	if (segment->file_size > 0)
		TRY(mm_map(editor, from_file, &backing));
	if (segment->memory_size == segment->file_size)
		return 0;

	if (segment->file_size > 0 && (backing.protection & LX_PROT_WRITE)) {
		static const uint8_t zero_page[LX_PAGE_SIZE];
		TRY(mm_copy_out(editor->mm, GUEST_ADDR(file_end), zero_page, from_file.end - file_end));
	}
	const struct region_attributes anonymous = {
	        .protection = LX_PROT_READ | LX_PROT_WRITE | (backing.protection & LX_PROT_EXEC),
	        .max_protection = LX_PROT_ALL,
	};
	return zeros.start < zeros.end ? mm_map(editor, zeros, &anonymous) : 0;
}

/* A position-independent file goes near `hint` if there is room, and otherwise among the mappings. */
static int map_elf_file(const struct mm_editor *editor, const struct elf_file *elf, uint64_t hint,
                        uint64_t *bias)
{
	const struct elf_summary *summary = &elf->summary;
	struct range range = {summary->start, summary->end};
	if (elf->header.type == LX_ET_DYN) {
		const struct placement placement = {
		        .hint = align_down(hint, summary->alignment),
		        .length = range_length(range),
		        .alignment = summary->alignment,
		};
		TRY(mm_place(editor->mm, placement, &range));
	} else if (!range_is_usable(range) || !range_is_free(editor->mm, range)) {
		return -ENOMEM;
	}
	*bias = range.start - summary->start;

	struct region_attributes backing = {.protection = LX_PROT_READ | LX_PROT_EXEC, .file = elf->file};
	OWNED(memory_object) *object = NULL;
	const int result = file_backing(&backing, range_length(range), &object);
	if (result < 0 || !object)
		return result == -ENODEV || result == 0 ? -ENOEXEC : result;
	for (size_t i = 0; i < elf->header.segment_count; i++) {
		if (elf->segments[i].type == LX_PT_LOAD)
			TRY(map_segment(editor, &elf->segments[i], *bias, backing));
	}
	return 0;
}

static int map_program(const struct mm_editor *editor, const struct program *program,
                       const struct displacements *displacements, uint64_t *bias_out)
{
	const struct elf_file *main = &program->main;
	const uint64_t base = MACHINE_PROGRAM_BASE + displacements->program;
	/* One that loads itself goes among the mappings, and leaves the usual place to its heap. */
	const bool loads_itself = main->header.type == LX_ET_DYN && !program->interpreter.file;
	uint64_t bias;
	TRY(map_elf_file(editor, main, loads_itself ? 0 : base, &bias));

	struct mm_layout *layout = &editor->mm->layout;
	layout->code_start = bias + main->summary.code_start;
	layout->code_end = bias + main->summary.code_end;
	layout->data_start = bias + main->summary.data_start;
	layout->data_end = bias + main->summary.data_end;
	layout->heap_start = (loads_itself ? base : bias + main->summary.end) + displacements->heap;
	layout->heap_end = layout->heap_start;
	*bias_out = bias;
	return 0;
}

static int map_stack(const struct mm_editor *editor, const struct stack_contents *contents)
{
	/* Under a limit on the address space, pages that may never be used must not take up much of it. */
	const uint64_t affordable_bytes =
	        MIN(task_limit(editor->task, LX_RLIMIT_AS) / 64, INITIAL_STACK_BYTES);
	const uint64_t needed_bytes = align_up(stack_needed_bytes(contents), LX_PAGE_SIZE);
	const uint64_t wanted_bytes = MAX(affordable_bytes, needed_bytes + SPARE_STACK_BYTES);
	const uint64_t allowed_bytes = MIN(wanted_bytes, task_limit(editor->task, LX_RLIMIT_STACK));
	const uint64_t length = MAX(align_down(allowed_bytes, LX_PAGE_SIZE), needed_bytes);

	const struct region_attributes attributes = {
	        .protection = LX_PROT_READ | LX_PROT_WRITE |
	                      (contents->program->main.summary.executable_stack ? LX_PROT_EXEC : 0),
	        .max_protection = LX_PROT_ALL,
	        .flags = REGION_GROWS_DOWN | REGION_NO_RESERVE,
	};
	return mm_map(editor, (struct range){contents->top - length, contents->top}, &attributes);
}

static int map_vdso(const struct mm_editor *editor, uint64_t *image_address)
{
	if (!kernel.mm.vdso) {
		kernel.mm.vdso = memory_new(struct memory_object);
		if (!kernel.mm.vdso)
			return -ENOMEM;
		memory_object_init(kernel.mm.vdso, NULL, vdso_host_fd(), memory_identity_new());
	}

	struct range range;
	TRY(mm_place(editor->mm, (struct placement){.length = vdso_size_bytes()}, &range));
	const struct region_attributes attributes = {
	        .protection = LX_PROT_READ | LX_PROT_EXEC,
	        .max_protection = LX_PROT_ALL,
	        .flags = REGION_FIXED_SIZE,
	        .object = kernel.mm.vdso,
	        .name = "[vdso]",
	};
	TRY(mm_map(editor, range, &attributes));

	/* Debuggers expect the region of that name to start with the image. */
	*image_address = range.start + VDSO_IMAGE_OFFSET;
	TRY(regions_isolate(editor->mm, (struct range){range.start, *image_address}));
	region_at(editor->mm, range.start)->attributes.name = "[vvar]";
	return 0;
}

static int fill_address_space(const struct mm_editor *editor, struct stack_contents *contents,
                              struct registers *registers)
{
	const struct program *program = contents->program;
	const struct displacements displacements = choose_displacements(editor->task, contents->secure);
	const uint64_t stack_limit = task_limit(editor->task, LX_RLIMIT_STACK);
	const uint64_t stack_room = MIN(MAX(stack_limit, MIN_STACK_ROOM_BYTES), MAX_STACK_ROOM_BYTES);

	contents->top = platform_address_limit() - displacements.stack;
	contents->padding_bytes = displacements.stack_pointer;
	editor->mm->placement_ceiling = contents->top - align_up(stack_room, LX_PAGE_SIZE) -
	                                STACK_GUARD_BYTES - displacements.mappings;

	TRY(mm_set_executable(editor->mm, program->main.file));
	TRY(map_stack(editor, contents));
	TRY(map_program(editor, program, &displacements, &contents->program_bias));
	uint64_t entry = contents->program_bias + program->main.header.entry;
	if (program->interpreter.file) {
		TRY(map_elf_file(editor, &program->interpreter, 0, &contents->interpreter_bias));
		entry = contents->interpreter_bias + program->interpreter.header.entry;
	}
	if (entry >= platform_address_limit())
		return -EINVAL;
	TRY(map_vdso(editor, &contents->vdso_address));
	TRY(stack_write(editor->mm, contents));
	*registers = machine_initial_registers(entry, editor->mm->layout.stack_start);
	return 0;
}

static int load_into(struct task *task, struct stack_contents *contents, struct platform_thread *thread,
                     struct loaded_program *out)
{
	OWNED(mm) *mm = NULL;
	TRY(mm_new(platform_thread_space(thread), &mm));
	const struct mm_editor editor = {.mm = mm, .thread = thread, .task = task};
	struct registers registers;
	TRY(fill_address_space(&editor, contents, &registers));
	*out = (struct loaded_program){.mm = TAKE(mm), .thread = thread, .registers = registers};
	return 0;
}

int program_load(struct task *task, const struct program *program, const struct cred *cred, bool secure,
                 struct loaded_program *out)
{
	struct stack_contents contents = {.program = program, .cred = cred, .secure = secure};
	host_random(contents.random, sizeof contents.random);

	struct platform_thread *thread;
	TRY(platform_thread_new(task->limits->nursery, &thread));
	const int result = load_into(task, &contents, thread, out);
	if (result < 0)
		platform_thread_free(thread);
	return result;
}
