#include "launcher/check/surface.h"

#include <stdio.h>

#include "abi/x86_64/machine.h"
#include "base/containers.h"
#include "gofer/fs/server.h"
#include "gofer/net/confine.h"
#include "launcher/check/filter_reach.h"
#include "platform/host/isolate.h"
#include "platform/stub/calls.h"
#include "syscall-table/table.h"

#define LINE_COLUMNS 80

extern const struct filter_program sentry_filter[];
extern const struct filter_program stub_filter[];
extern const struct filter_program gofer_filter[];
extern const struct filter_program net_gofer_filter[];

struct surface {
	const char *key;
	const char *title;
	unsigned reach; /* the FILTER_CAN_* bits that count */
	struct filter_program filter;
};

static bool surface_has(const struct surface *surface, uint32_t number)
{
	return syscall_rows[number].name &&
	       (filter_reach(surface->filter, LX_AUDIT_ARCH, number) & surface->reach);
}

static void text_print(const struct surface *surface)
{
	unsigned count = 0;
	for (uint32_t number = 0; number < syscall_row_count; number++)
		count += surface_has(surface, number);
	printf("%s: %u", surface->title, count);

	int column = LINE_COLUMNS;
	for (uint32_t number = 0; number < syscall_row_count; number++) {
		if (!surface_has(surface, number))
			continue;
		if (column + snprintf(NULL, 0, " %s", syscall_rows[number].name) > LINE_COLUMNS)
			column = printf("\n ") - 1;
		column += printf(" %s", syscall_rows[number].name);
	}
	putchar('\n');
}

static void json_print(const struct surface *surface, const char *before)
{
	const char *separator = "";
	printf("%s\n  \"%s\": [", before, surface->key);
	for (uint32_t number = 0; number < syscall_row_count; number++) {
		if (!surface_has(surface, number))
			continue;
		printf("%s\"%s\"", separator, syscall_rows[number].name);
		separator = ", ";
	}
	putchar(']');
}

int surface_print(enum platform_kind platform, bool as_json)
{
	const bool is_traced = platform == PLATFORM_PTRACE;
	const unsigned features =
	        platform == PLATFORM_KVM
	                ? SENTRY_WITH_KVM
	                : SENTRY_WITH_STUBS | (is_traced ? SENTRY_WITH_PTRACE : SENTRY_WITH_BELLS);
	/* A traced workload's every call is emulated, and under KVM there are no stubs. */
	const struct filter_program stub =
	        platform == PLATFORM_KVM ? (struct filter_program){0}
	                                 : stub_filter[is_traced ? STUB_WITH_PTRACE : STUB_WITH_BELLS];
	/* A feature only ever adds rules. Those for container engines are left out. */
	const unsigned network = NET_GOFER_WITH_SOCKETS | NET_GOFER_WITH_LISTENERS;
	const struct surface surfaces[] = {
	        {"workload", "The workload, without the Sentry's approval", is_traced ? 0 : FILTER_CAN_ALLOW,
	         stub},
	        {"sentry", "The Sentry", FILTER_CAN_ALLOW,
	         sentry_filter[features | SENTRY_WITH_PID_NAMESPACE]},
	        {"sentry_via_stub", "The Sentry, through a stub", FILTER_CAN_ALLOW | FILTER_CAN_NOTIFY, stub},
	        {"file_gofer", "The file Gofer", FILTER_CAN_ALLOW | FILTER_CAN_NOTIFY,
	         gofer_filter[GOFER_WITH_DISK_LIMIT]},
	        {"network_gofer", "The network Gofer", FILTER_CAN_ALLOW, net_gofer_filter[network]},
	};

	for (size_t i = 0; i < ARRAY_SIZE(surfaces); i++) {
		if (as_json)
			json_print(&surfaces[i], i ? "," : "{");
		else
			text_print(&surfaces[i]);
	}
	if (as_json)
		puts("\n}");
	return 0;
}
