#include "tests/syscalls/proc/files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

size_t content_length;

const char *content_of(const char *path_format, ...)
{
	static char content[1 << 20];
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, path_format);
	vsnprintf(path, sizeof path, path_format, arguments);
	va_end(arguments);

	const int fd = OK(open(path, O_RDONLY));
	content_length = 0;
	for (ssize_t length;
	     (length = OK(read(fd, content + content_length, sizeof content - 1 - content_length)));)
		content_length += length;
	content[content_length] = '\0';
	OK(close(fd));
	return content;
}

const char *target_of(const char *path_format, ...)
{
	static char target[PATH_MAX];
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, path_format);
	vsnprintf(path, sizeof path, path_format, arguments);
	va_end(arguments);
	target[OK(readlink(path, target, sizeof target - 1))] = '\0';
	return target;
}

const char *value_of(const char *text, const char *label)
{
	static char value[1024];
	const char *line = text;
	while (strncmp(line, label, strlen(label)) != 0) {
		line = strchrnul(line, '\n');
		if (!*line++)
			fail_msg("no line starts with %s", label);
	}
	line += strlen(label);
	line += strspn(line, " \t");
	snprintf(value, sizeof value, "%.*s", (int)strcspn(line, "\n"), line);
	return value;
}

long number_of(const char *text, const char *label)
{
	return strtol(value_of(text, label), NULL, 10);
}

long stat_field(pid_t pid, int number)
{
	const char *field = strrchr(content_of("/proc/%d/stat", pid), ')');
	for (int i = 2; i < number; i++)
		field = strchrnul(field + 1, ' ');
	assert_int_equal(*field, ' ');
	return strtol(field, NULL, 10);
}

pid_t sleeper_start(void)
{
	pid_t child;
	CHILD (child) {
		pause();
	}
	wait_until_asleep(child);
	return child;
}
