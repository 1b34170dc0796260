/* filter_compile NAME OUTPUT: compiles the filter table that it was linked with into C arrays of BPF. */
#include <err.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>

#include "base/filter.h"

#define OPTIMISE_AS_BINARY_TREE 2

static void rule_add(scmp_filter_ctx filter, const struct filter_rule *rule)
{
	struct scmp_arg_cmp comparisons[FILTER_MAX_CONDITIONS];
	unsigned count = 0;
	for (; count < FILTER_MAX_CONDITIONS && rule->conditions[count].mask; count++) {
		const struct filter_condition *condition = &rule->conditions[count];
		comparisons[count] =
		        SCMP_CMP(condition->argument, SCMP_CMP_MASKED_EQ, condition->mask, condition->value);
	}

	const int number = seccomp_syscall_resolve_name(rule->call);
	if (number < 0)
		errx(1, "libseccomp does not know the call %s", rule->call);
	const uint32_t action = rule->action ? rule->action : filter_table.matched;
	const int error = seccomp_rule_add_exact_array(filter, action, number, count, comparisons);
	if (error)
		errx(1, "cannot add a rule for %s: %s", rule->call, strerror(-error));
}

static void variant_print(FILE *output, unsigned features)
{
	scmp_filter_ctx filter = seccomp_init(filter_table.unmatched);
	if (!filter || seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, filter_table.unmatched) ||
	    seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, OPTIMISE_AS_BINARY_TREE))
		errx(1, "libseccomp refuses the table's settings");
	for (size_t i = 0; i < filter_table.rule_count; i++)
		if (!(filter_table.rules[i].only_with & ~features))
			rule_add(filter, &filter_table.rules[i]);

	FILE *program = tmpfile();
	if (!program || seccomp_export_bpf(filter, fileno(program)))
		err(1, "cannot export the filter");
	rewind(program);
	fprintf(output, "static const struct sock_filter variant_%u[] = {\n", features);
	for (struct sock_filter step; fread(&step, sizeof step, 1, program) == 1;)
		fprintf(output, "\t{%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
	fprintf(output, "};\n");
	fclose(program);
	seccomp_release(filter);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(1, "usage: filter_compile NAME OUTPUT");
	FILE *output = fopen(argv[2], "w");
	if (!output)
		err(1, "%s", argv[2]);

	/* The filter is for the host that will run it, whatever this one supports. */
	const unsigned api_with_notify = 5;
	if (seccomp_api_set(api_with_notify))
		errx(1, "libseccomp 2.5 or later is needed");

	fprintf(output, "#include \"base/filter.h\"\n");
	for (unsigned features = 0; features <= filter_table.features; features++)
		variant_print(output, features);
	fprintf(output, "const struct filter_program %s[] = {\n", argv[1]);
	for (unsigned features = 0; features <= filter_table.features; features++)
		fprintf(output, "\t{variant_%u, sizeof variant_%u / sizeof(struct sock_filter)},\n", features,
		        features);
	fprintf(output, "};\n");
	if (fclose(output))
		err(1, "%s", argv[2]);
	return 0;
}
