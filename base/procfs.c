#include "base/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/host.h"

int procfs_open(pid_t pid, const char *name)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
	return host_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

int procfs_read(pid_t pid, const char *name, char *buffer, size_t capacity)
{
	OWNED(host_fd) file = {TRY(procfs_open(pid, name))};
	buffer[TRY(host_call(SYS_read, file.number, buffer, capacity - 1))] = '\0';
	return 0;
}

int64_t procfs_field(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

int procfs_status(pid_t pid, struct process_status *out)
{
	char line[512] = "";
	TRY(procfs_read(pid, "stat", line, sizeof line));
	/* The name comes first, and may hold anything. */
	char *rest = strrchr(line, ')');
	if (!rest || strlen(rest) < sizeof ") S")
		return -EBADMSG;
	const char state = rest[2];
	rest += strlen(") S");

	enum {
		PARENT,
		GROUP,
		SESSION,
		TTY,
		FOREGROUND,
		FLAGS,
		MINOR,
		CHILD_MINOR,
		MAJOR,
		START = 18,
		FIELD_COUNT
	};
	long long fields[FIELD_COUNT];
	for (int i = 0; i < FIELD_COUNT; i++)
		fields[i] = strtoll(rest, &rest, 10);
	*out = (struct process_status){state,         fields[PARENT], fields[GROUP], fields[SESSION],
	                               fields[MINOR], fields[MAJOR],  fields[START]};
	return 0;
}
