#include "sentry/boot/description.h"

#include "base/memory.h"
#include "sentry/boot/wire_file.h"

/* Changes with the layout, so that programs from different builds refuse each other. */
#define WIRE_VERSION 2

static void description_move(struct description *from, struct description *to)
{
	*to = *from;
	*from = (struct description){0};
}

static int version_check(struct reader *reader)
{
	uint32_t version;
	TRY(reader_u32(reader, &version));
	return version == WIRE_VERSION ? 0 : -EPROTONOSUPPORT;
}

static void host_facts_encode(const struct host_facts *host, struct writer *writer)
{
	writer_u32(writer, host->cpu_count);
	writer_string(writer, host->cpuinfo);
	writer_u64(writer, host->memory_bytes);
	writer_u8(writer, host->tsc_is_clock);
	writer_u64(writer, host->hwcap);
	writer_u64(writer, host->hwcap2);
	writer_u64(writer, host->min_signal_stack_bytes);
	writer_u32(writer, host->descriptor_limit);
	writer_u32(writer, host->user_id);
	writer_u32(writer, host->group_id);
	for (unsigned i = 0; i < HOST_RESOURCE_LIMIT_COUNT; i++) {
		writer_u64(writer, host->resource_limits[i].soft);
		writer_u64(writer, host->resource_limits[i].hard);
	}
	writer_u32(writer, host->umask);
}

static int host_facts_decode(struct reader *reader, struct host_facts *host)
{
	TRY(reader_u32(reader, &host->cpu_count));
	TRY(reader_string(reader, &host->cpuinfo));
	TRY(reader_u64(reader, &host->memory_bytes));
	TRY(reader_bool(reader, &host->tsc_is_clock));
	TRY(reader_u64(reader, &host->hwcap));
	TRY(reader_u64(reader, &host->hwcap2));
	TRY(reader_u64(reader, &host->min_signal_stack_bytes));
	TRY(reader_u32(reader, &host->descriptor_limit));
	TRY(reader_u32(reader, &host->user_id));
	TRY(reader_u32(reader, &host->group_id));
	for (unsigned i = 0; i < HOST_RESOURCE_LIMIT_COUNT; i++) {
		TRY(reader_u64(reader, &host->resource_limits[i].soft));
		TRY(reader_u64(reader, &host->resource_limits[i].hard));
	}
	TRY(reader_u32(reader, &host->umask));
	return host->cpu_count >= 1 && host->cpu_count <= HOST_MAX_CPUS ? 0 : -EBADMSG;
}

void description_encode(const struct description *description, struct writer *writer)
{
	writer_u32(writer, WIRE_VERSION);
	writer_u8(writer, description->platform);
	writer_u8(writer, description->trace_syscalls);
	writer_u8(writer, description->verbose);
	writer_u8(writer, description->no_rewrite);
	limits_encode(&description->limits, writer);

	network_settings_encode_for_sentry(&description->network, writer);
	string_list_encode(description->denied_programs, writer);
	seed_files_encode(&description->seed_files, writer);
	container_description_encode(&description->container, writer);
	process_description_encode(&description->process, writer);
	host_facts_encode(&description->host, writer);
}

int description_decode(struct bytes wire, struct description *out)
{
	struct reader reader = reader_over(wire);
	OWNED(description) description = {0};

	TRY(version_check(&reader));
	description.platform = TRY(reader_choice(&reader, PLATFORM_KVM + 1));
	TRY(reader_bool(&reader, &description.trace_syscalls));
	TRY(reader_bool(&reader, &description.verbose));
	TRY(reader_bool(&reader, &description.no_rewrite));
	TRY(limits_decode(&reader, &description.limits));

	TRY(network_settings_decode_for_sentry(&reader, &description.network));
	TRY(string_list_decode(&reader, &description.denied_programs));
	TRY(seed_files_decode(&reader, &description.seed_files));
	TRY(container_description_decode(&reader, &description.container));
	TRY(process_description_decode(&reader, &description.process));
	if (description.container.mount_count == 0)
		return -EBADMSG;
	TRY(host_facts_decode(&reader, &description.host));
	TRY(reader_expect_end(&reader));

	description_move(&description, out);
	return 0;
}

static void guest_encode(const void *subject, struct writer *writer)
{
	const struct description *description = subject;
	writer_u32(writer, WIRE_VERSION);
	container_description_encode(&description->container, writer);
	process_description_encode(&description->process, writer);
}

int description_store_guest(const struct description *description)
{
	return wire_file_store(guest_encode, description, DESCRIPTION_MAX_BYTES);
}

int description_decode_guest(struct bytes wire, struct description *out)
{
	struct reader reader = reader_over(wire);
	OWNED(description) description = {0};

	TRY(version_check(&reader));
	TRY(container_description_decode(&reader, &description.container));
	TRY(process_description_decode(&reader, &description.process));
	TRY(reader_expect_end(&reader));

	description_move(&description, out);
	return 0;
}

void description_cleanup(struct description *description)
{
	memory_free(description->denied_programs.strings);
	container_description_cleanup(&description->container);
	process_description_cleanup(&description->process);
}
