/*
 * Runs a command if this host has a usable /dev/kvm. Otherwise it says why, with the status of a skipped
 * test.
 */
#include <stdio.h>
#include <unistd.h>

#include "platform/kvm/device.h"

#define SKIPPED 77

int main(int count, char **arguments)
{
	const char *reason;
	if (kvm_device_open(&reason) < 0) {
		printf("skipped: %s\n", reason);
		return SKIPPED;
	}
	if (count > 1)
		execvp(arguments[1], arguments + 1);
	perror("require_kvm: cannot run the command");
	return 1;
}
