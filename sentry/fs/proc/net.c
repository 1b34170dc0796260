/* /proc/PID/net: the files that the network code prints, for the task's network namespace. */
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/task.h"
#include "sentry/net/print.h"

struct synthetic_entry proc_net_files[NET_FILE_COUNT + 1];

static int show_net_file(const struct synthetic_access *access, struct text *out)
{
	if (!access->subject->namespaces)
		return -ENOENT;
	net_files[access->argument].print(access->subject->namespaces->net, out);
	return 0;
}

void proc_net_files_fill(void)
{
	for (int i = 0; i < NET_FILE_COUNT; i++)
		proc_net_files[i] = (struct synthetic_entry){net_files[i].name, S_IFREG | 0444, .argument = i,
		                                             .show = show_net_file};
}
