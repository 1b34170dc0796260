#include "platform/kvm/x86_64/cpuid.h"

#include <cpuid.h>
#include <linux/kvm.h>
#include <sys/auxv.h>

#include "base/containers.h"
#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"
#include "platform/x86_64/fpu.h"

#define MAX_LEAVES 256
#define LEAF_FEATURES 1
#define LEAF_EXTENDED_FEATURES 7
#define LEAF_XSAVE 0xd
#define LEAF_AMD_FEATURES 0x80000001
#define LEAF_ADDRESS_SIZES 0x80000008
/* With these, a broken Sentry's ring 0 could ask KVM for nested machines. */
#define HAS_VMX (1U << 5)
#define HAS_SVM (1U << 2)
#define HAS_PROTECTION_KEYS (3U << 3)
#define HAS_FIVE_LEVELS (1U << 16)
#define HOST_ENABLES_FSGSBASE (1U << 1) /* in AT_HWCAP2 */
/* x87, SSE, AVX and AVX-512. The others need more of ring 0. */
#define PLAIN_FPU_FEATURES 0xe7

struct guest_features guest_features;

static struct kvm_cpuid2 *leaves;

/* The caches and the processor's name. KVM leaves some of them empty, and glibc tunes its copies by them. */
static bool is_descriptive(uint32_t leaf)
{
	static const uint32_t descriptive[] = {2,          4,          0x80000002, 0x80000003,
	                                       0x80000004, 0x80000005, 0x80000006, 0x8000001d};
	for (size_t i = 0; i < ARRAY_SIZE(descriptive); i++)
		if (leaf == descriptive[i])
			return true;
	return false;
}

static void leaf_review(struct kvm_cpuid_entry2 *leaf)
{
	if (is_descriptive(leaf->function)) {
		__cpuid_count(leaf->function, leaf->index, leaf->eax, leaf->ebx, leaf->ecx, leaf->edx);
	} else if (leaf->function == LEAF_FEATURES) {
		leaf->ecx &= ~HAS_VMX;
	} else if (leaf->function == LEAF_AMD_FEATURES) {
		leaf->ecx &= ~HAS_SVM;
	} else if (leaf->function == LEAF_EXTENDED_FEATURES && leaf->index == 0) {
		leaf->ecx &= ~(HAS_PROTECTION_KEYS | HAS_FIVE_LEVELS);
	} else if (leaf->function == LEAF_XSAVE && leaf->index == 0) {
		leaf->eax &= fpu_features() & PLAIN_FPU_FEATURES;
		leaf->edx = 0;
		guest_features.fpu_features = leaf->eax;
	} else if (leaf->function == LEAF_ADDRESS_SIZES) {
		/* The third byte, where set, is what nested paging can map. */
		const unsigned mappable = leaf->eax >> 16 & 0xff;
		guest_features.physical_address_bits = mappable ? mappable : leaf->eax & 0xff;
	}
}

int cpuid_init(int device)
{
	leaves = memory_alloc(sizeof *leaves + MAX_LEAVES * sizeof leaves->entries[0]);
	if (!leaves)
		return -ENOMEM;
	leaves->nent = MAX_LEAVES;
	TRY(host_call(SYS_ioctl, device, KVM_GET_SUPPORTED_CPUID, leaves));
	for (uint32_t i = 0; i < leaves->nent; i++)
		leaf_review(&leaves->entries[i]);
	guest_features.has_fsgsbase = getauxval(AT_HWCAP2) & HOST_ENABLES_FSGSBASE;
	return guest_features.fpu_features && guest_features.physical_address_bits ? 0 : -ENOTSUP;
}

int cpuid_apply(int vcpu_fd)
{
	return host_call(SYS_ioctl, vcpu_fd, KVM_SET_CPUID2, leaves);
}
