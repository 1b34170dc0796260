#include <sched.h>

#include "base/host.h"
#include "platform/kvm/frames.h"
#include "platform/kvm/kvm.h"
#include "platform/kvm/machine.h"
#include "platform/kvm/scheduler.h"
#include "platform/kvm/watcher.h"
#include "platform/kvm/x86_64/cpuid.h"

static unsigned cores_count(void)
{
	cpu_set_t allowed = {0};
	return host_call(SYS_sched_getaffinity, 0, sizeof allowed, &allowed) < 0
	               ? MAX_VCPUS
	               : (unsigned)CPU_COUNT(&allowed);
}

int kvm_start(int device)
{
	TRY(cpuid_init(device));
	TRY(machine_create(device, guest_features.physical_address_bits));
	TRY(tables_start(vcpus_evacuate));
	TRY(frames_init());
	views_init();
	processors_init();
	TRY(scheduler_start(device, cores_count()));
	return watcher_start();
}
