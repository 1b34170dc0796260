#include "gofer/rpc/network_notice.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/log_queue.h"

#define NOTICE_MAX_BYTES 1024
#define FNV_OFFSET 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

static uint64_t digest_of(const char *line)
{
	uint64_t digest = FNV_OFFSET;
	for (; *line; line++)
		digest = (digest ^ (uint8_t)*line) * FNV_PRIME;
	return digest;
}

void notice_once(struct notices *notices, const char *format, ...)
{
	if (notices->count > NOTICES_MAX)
		return;
	char line[NOTICE_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof line, format, arguments);
	va_end(arguments);

	const uint64_t digest = digest_of(line);
	for (uint32_t i = 0; i < notices->count; i++)
		if (notices->digests[i] == digest)
			return;
	if (notices->count < NOTICES_MAX) {
		notices->digests[notices->count] = digest;
		log_queue_add(line);
	} else {
		log_queue_add("further network denials are not printed; --audit FILE records them");
	}
	notices->count++;
}
