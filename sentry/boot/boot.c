#include "sentry/boot/boot.h"

#include <sys/epoll.h>

#include "base/log.h"
#include "platform/start.h"
#include "sentry/boot/attachment.h"
#include "sentry/boot/request_server.h"
#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/notice.h"
#include "sentry/rewrite/rewrite.h"
#include "sentry/security/denied_programs.h"
#include "sentry/security/user_namespace.h"
#include "sentry/syscalls/dispatch.h"
#include "sentry/time/clock.h"

static void step_require(int error, const char *step)
{
	if (error < 0) {
		log_line("the kernel cannot %s: %s", step, error_text(error));
		platform_exit(EXIT_OWN_FAILURE);
	}
}

/* A client whose socket finds no room here sees it close. */
static void clients_accept(struct host_watch *watch, UNUSED uint32_t events)
{
	struct control_message message;
	struct host_fd socket = {-1};
	while (control_receive_with(watch->fd, &message, &socket) == 0) {
		if (socket.number < 0)
			continue;
		if (message.kind == CONTROL_ATTACH)
			attachment_accept(socket.number, NULL);
		else
			request_server_accept(socket.number);
	}
}

static void unsupported_print_and_report(const char *what)
{
	notice_print("unsupported: %s", what);
	report_unsupported(what);
}

void boot(const struct description *description)
{
	log_unsupported_sink = description->verbose ? unsupported_print_and_report : report_unsupported;
	syscall_tracing = description->trace_syscalls;
	denied_programs_set(description->denied_programs.strings, description->denied_programs.count);
	rewriting_enabled = !description->no_rewrite;
	kernel.host = &description->host;
	limits_start(&description->limits);
	step_require(time_init(description->host.tsc_is_clock), "start its clocks");
	step_require(user_namespace_new(NULL, &kernel.users), "make its user namespace");

	attachment_accept(SENTRY_FD_ATTACHMENT, description);
	static struct host_watch supervisor = {SENTRY_FD_SUPERVISOR, clients_accept};
	step_require(host_watch_add(&supervisor, EPOLLIN | EPOLLET), "listen to its launcher");
}
