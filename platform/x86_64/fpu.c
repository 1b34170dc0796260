#include "platform/x86_64/fpu.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/host.h"

#define PROBE_STACK_BYTES 32768
#define FEATURES_X87_AND_SSE 3
#define INITIAL_CONTROL_WORD 0x37f
#define INITIAL_MXCSR 0x1f80
#define MAGIC_BEFORE_XSAVE 0x46505853u
#define MAGIC_AFTER_XSAVE 0x46505845u

/* The part of FXSAVE's area in which Linux describes what follows. */
struct description {
	uint32_t magic;
	uint32_t image_bytes;
	uint64_t features;
	uint32_t xsave_bytes;
	uint32_t padding[7];
};

struct fxsave {
	uint16_t control_word;
	uint8_t status[22];
	uint32_t mxcsr;
	uint32_t mxcsr_mask;
	uint8_t registers[432];
	struct description description;
};

struct xsave {
	struct fxsave legacy;
	uint64_t features_in_use;
	uint64_t reserved[7];
};

static struct frame_layout layout;
static struct fxsave model;
static uint8_t *probe_stack_top;

static void probe_handle(UNUSED int signal_number, siginfo_t *info, void *context)
{
	const void *fpu = ((ucontext_t *)context)->uc_mcontext.fpregs;
	layout.context_depth = probe_stack_top - (uint8_t *)context;
	layout.info_depth = probe_stack_top - (uint8_t *)info;
	layout.fpu_depth = probe_stack_top - (const uint8_t *)fpu;
	memcpy(&model, fpu, sizeof model);
}

int fpu_init(void)
{
	_Alignas(64) uint8_t stack[PROBE_STACK_BYTES];
	probe_stack_top = stack + sizeof stack;
	stack_t old_stack;
	sigset_t probe;
	sigemptyset(&probe);
	sigaddset(&probe, SIGUSR2);
	const struct sigaction action = {.sa_sigaction = probe_handle,
	                                 .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
	if (sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &old_stack) == 0) {
		sigaction(SIGUSR2, &action, NULL);
		kill(getpid(), SIGUSR2);
		sigprocmask(SIG_UNBLOCK, &probe, NULL);
		sigprocmask(SIG_BLOCK, &probe, NULL);
		sigaltstack(&old_stack, NULL);
	}
	probe_stack_top = NULL;

	const struct description *found = &model.description;
	return found->magic == MAGIC_BEFORE_XSAVE && found->image_bytes <= PLATFORM_FPU_MAX_BYTES ? 0
	                                                                                          : -ENOTSUP;
}

const struct frame_layout *fpu_frame_layout(void)
{
	return &layout;
}

uint64_t fpu_features(void)
{
	return model.description.features;
}

size_t platform_fpu_size(void)
{
	return model.description.image_bytes;
}

void fpu_image_mark(void *image)
{
	const uint32_t magic = MAGIC_AFTER_XSAVE;
	/* As Linux does, so that a program that changes only the FXSAVE part is heeded. */
	((uint8_t *)image)[offsetof(struct xsave, features_in_use)] |= FEATURES_X87_AND_SSE;
	memcpy((uint8_t *)image + offsetof(struct fxsave, description), &model.description,
	       sizeof model.description);
	memcpy((uint8_t *)image + model.description.xsave_bytes, &magic, sizeof magic);
}

static void image_build(void *image, const struct xsave *head, struct bytes extensions)
{
	memcpy(image, head, sizeof *head);
	uint8_t *rest = (uint8_t *)image + sizeof *head;
	if (extensions.length)
		memcpy(rest, extensions.data, platform_fpu_size() - sizeof *head);
	else
		memset(rest, 0, platform_fpu_size() - sizeof *head);
	fpu_image_mark(image);
}

void fpu_image_reset(void *image)
{
	const struct xsave head = {
	        .legacy = {.control_word = INITIAL_CONTROL_WORD,
	                   .mxcsr = INITIAL_MXCSR,
	                   .mxcsr_mask = model.mxcsr_mask},
	        .features_in_use = FEATURES_X87_AND_SSE,
	};
	image_build(image, &head, (struct bytes){0});
}

int fpu_image_import(void *image, struct bytes source)
{
	struct xsave head = {.features_in_use = FEATURES_X87_AND_SSE};
	struct bytes extensions = {0};
	if (source.length == platform_fpu_size()) {
		memcpy(&head, source.data, sizeof head);
		extensions = (struct bytes){source.data + sizeof head, source.length - sizeof head};
	} else if (source.length == sizeof head.legacy) {
		memcpy(&head.legacy, source.data, sizeof head.legacy);
	} else {
		return -EINVAL;
	}

	const uint64_t zeros[7] = {0};
	if (head.legacy.mxcsr & ~model.mxcsr_mask || head.features_in_use & ~model.description.features ||
	    memcmp(head.reserved, zeros, sizeof zeros) != 0)
		return -EINVAL;
	image_build(image, &head, extensions);
	return 0;
}
