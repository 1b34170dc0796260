#include "platform/kvm/device.h"

#include <fcntl.h>
#include <linux/kvm.h>

#include "base/host.h"

static const char *open_failure(long error)
{
	if (error == -ENOENT)
		return "/dev/kvm does not exist; enable virtualisation and load the kvm module, or pass the "
		       "device into this container";
	if (error == -EACCES || error == -EPERM)
		return "this user may not open /dev/kvm; join the group that owns it";
	if (error == -ENODEV || error == -ENXIO)
		return "/dev/kvm has no driver; enable virtualisation and load the kvm module";
	return "/dev/kvm cannot be opened";
}

int kvm_device_open(const char **reason)
{
	OWNED(host_fd) device = {host_call(SYS_openat, AT_FDCWD, "/dev/kvm", O_RDWR | O_CLOEXEC)};
	if (device.number < 0) {
		*reason = open_failure(device.number);
		return device.number;
	}
	if (host_call(SYS_ioctl, device.number, KVM_GET_API_VERSION) != KVM_API_VERSION) {
		*reason = "/dev/kvm does not answer as KVM does";
		return -ENOTTY;
	}
	/* The newest feature in use: it lets the guest share the host's time-stamp counter. */
	if (host_call(SYS_ioctl, device.number, KVM_CHECK_EXTENSION, KVM_CAP_VCPU_ATTRIBUTES) <= 0) {
		*reason = "this host's KVM is too old; Linux 5.16 or later is needed";
		return -ENOTSUP;
	}
	return host_fd_take(&device);
}
