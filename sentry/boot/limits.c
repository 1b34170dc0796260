#include "sentry/boot/limits.h"

void limits_encode(const struct limits *limits, struct writer *writer)
{
	writer_u64(writer, limits->memory_bytes);
	writer_u32(writer, limits->pids);
	writer_u32(writer, limits->milli_cpus);
}

int limits_decode(struct reader *reader, struct limits *out)
{
	struct limits limits = {0};
	TRY(reader_u64(reader, &limits.memory_bytes));
	TRY(reader_u32(reader, &limits.pids));
	TRY(reader_u32(reader, &limits.milli_cpus));
	*out = limits;
	return 0;
}
