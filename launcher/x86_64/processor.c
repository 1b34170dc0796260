#include "launcher/processor.h"

#include <cpuid.h>
#include <string.h>

#include "base/containers.h"
#include "launcher/host_file.h"

/* Holds one processor's entry. Reading them all takes milliseconds on a large host. */
#define FIRST_ENTRY_MAX_BYTES 8192
#define CLOCK_SOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define CLOCK_SOURCE_MAX_BYTES 32
#define CPUID_FEATURES 1

static bool line_has_key(const char *line, const char *key)
{
	return strncmp(line, key, strlen(key)) == 0 && line[strlen(key)] == '\t';
}

/* These promise calls that the Sentry lacks: ARCH_SET_CPUID, protection keys and shadow stacks. */
static bool flag_is_withheld(const char *flag, size_t length)
{
	static const char *const withheld[] = {" cpuid_fault", " pku", " ospke", " user_shstk"};
	for (size_t i = 0; i < ARRAY_SIZE(withheld); i++)
		if (strlen(withheld[i]) == length && memcmp(flag, withheld[i], length) == 0)
			return true;
	return false;
}

/* Each word goes with the space before it. */
static void flags_append(struct text *cpuinfo, const char *line)
{
	while (*line && *line != '\n') {
		const size_t length = 1 + strcspn(line + 1, " \n");
		if (!flag_is_withheld(line, length))
			text_append(cpuinfo, (struct bytes){(const uint8_t *)line, length});
		line += length;
	}
	text_printf(cpuinfo, "\n");
}

/* The sandbox sees one package of single-threaded cores, each like the host's first. */
static void entry_append(struct text *cpuinfo, const char *model, uint32_t number, uint32_t cpu_count)
{
	for (const char *line = model; *line && *line != '\n';) {
		const int length = strcspn(line, "\n");
		const int key_length = strcspn(line, ":\n");
		if (line_has_key(line, "processor") || line_has_key(line, "core id") ||
		    line_has_key(line, "apicid") || line_has_key(line, "initial apicid"))
			text_printf(cpuinfo, "%.*s: %u\n", key_length, line, number);
		else if (line_has_key(line, "siblings") || line_has_key(line, "cpu cores"))
			text_printf(cpuinfo, "%.*s: %u\n", key_length, line, cpu_count);
		else if (line_has_key(line, "flags"))
			flags_append(cpuinfo, line);
		else
			text_printf(cpuinfo, "%.*s\n", length, line);
		line += length + (line[length] == '\n');
	}
	text_printf(cpuinfo, "\n");
}

/* KVM's clock is computed from the TSC too, and the flags say that it neither drifts nor halts. */
static bool tsc_is_clock(const char *model)
{
	OWNED(text) source = {0};
	if (host_file_read_path(CLOCK_SOURCE_PATH, CLOCK_SOURCE_MAX_BYTES, &source) < 0)
		return false;
	const bool is_steady = strstr(model, " constant_tsc") && strstr(model, " nonstop_tsc");
	return strcmp(text_string(&source), "tsc\n") == 0 ||
	       (strcmp(text_string(&source), "kvm-clock\n") == 0 && is_steady);
}

int processor_probe(struct host_facts *facts, struct text *cpuinfo)
{
	OWNED(text) model = {0};
	TRY(host_file_read_path("/proc/cpuinfo", FIRST_ENTRY_MAX_BYTES, &model));
	for (uint32_t number = 0; number < facts->cpu_count; number++)
		entry_append(cpuinfo, text_string(&model), number, facts->cpu_count);
	facts->cpuinfo = text_string(cpuinfo);
	facts->tsc_is_clock = tsc_is_clock(text_string(&model));

	/* glibc's getauxval reports a value of its own for AT_HWCAP. */
	unsigned unused;
	unsigned features = 0;
	__get_cpuid(CPUID_FEATURES, &unused, &unused, &unused, &features);
	facts->hwcap = features;
	return text_status(cpuinfo);
}
