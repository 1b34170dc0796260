#include "launcher/check/check.h"

#include "base/log.h"
#include "launcher/check/report.h"
#include "launcher/check/surface.h"
#include "launcher/named/words.h"
#include "launcher/usage.h"

#define EXIT_UNUSABLE 1

static bool platform_works(const struct offers *offers, enum platform_kind kind)
{
	if (kind == PLATFORM_FASTEST)
		return offers->default_platform;
	return !offers->platforms[kind - PLATFORM_SECCOMP].obstacle;
}

int check_main(char **words)
{
	const bool as_json = words_take_flag(words, "--json");
	const bool wants_surface = words_take_flag(words, "--surface");
	char policy_flag[] = "--policy";
	char *with_flag[] = {policy_flag, words[0], NULL};
	const bool names_only_a_policy = words[0] && words[0][0] != '-' && !words[1];

	OWNED(request) request = {.front_end = FRONT_END_CHECK};
	if (request_read(&request, names_only_a_policy ? with_flag : words) < 0)
		return EXIT_OWN_FAILURE;
	if (request.wants_help)
		return usage_print();
	if (wants_surface)
		return surface_print(request.description.platform, as_json);

	struct offers offers;
	offers_probe(&request.pool, &offers);
	const struct report report = {&offers, platform_works(&offers, request.description.platform),
	                              words[0] ? &request : NULL};
	if ((as_json ? report_print_json(&report) : report_print_text(&report)) < 0 || request.pool.failed)
		log_fatal("out of memory");
	return report.is_usable ? 0 : EXIT_UNUSABLE;
}
