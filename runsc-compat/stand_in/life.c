#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "launcher/client.h"
#include "launcher/refuse.h"
#include "runsc-compat/cgroup/statistics.h"
#include "runsc-compat/host/namespaces.h"
#include "runsc-compat/stand_in/boot_failure.h"
#include "runsc-compat/stand_in/channel.h"
#include "runsc-compat/stand_in/nursery.h"

#define EXIT_FILE_MODE 0600
/* Its folder keeps others out, and a container's stand-in may have become any user. */
#define SOCKET_MODE 0666

/* A process is a stand-in once, and the log's diversion has no context. */
static struct {
	const struct stand_in_plan *plan;
	int channel;
	bool is_released;
	int exit_file;
	int socket; /* the one that it listens on, or the place of the one that it connects to */
} life = {.exit_file = -1};

static void line_send(enum report_level level, const char *text)
{
	char message[CHANNEL_MAX_BYTES];
	const int length = snprintf(message, sizeof message, "%c%s", level, text);
	const size_t sent = (size_t)length < sizeof message ? (size_t)length : sizeof message - 1;
	IGNORE(message_send(life.channel, (struct bytes){(uint8_t *)message, sent}, -1, 0));
}

/* Fails, with nobody to tell, if the command has gone. */
static int command_await(void)
{
	uint8_t answer;
	TRY(message_receive(life.channel, &answer, sizeof answer, NULL, 0));
	return 0;
}

static int command_ask(uint8_t kind)
{
	TRY(message_send(life.channel, (struct bytes){&kind, sizeof kind}, -1, 0));
	return command_await();
}

static int ready(UNUSED void *context)
{
	TRY(command_ask(CHANNEL_READY));
	report_divert(NULL);
	report_set_context("");
	report_spare_stderr();
	host_close(life.channel);
	life.is_released = true;
	return 0;
}

static int place(UNUSED void *context, const int32_t *ids, unsigned count)
{
	uint8_t message[CHANNEL_MAX_BYTES];
	struct writer writer = writer_over(message, sizeof message);
	writer_u8(&writer, CHANNEL_NURSERY);
	for (unsigned i = 0; i < count; i++)
		writer_u32(&writer, ids[i]);
	return message_send(life.channel, (struct bytes){message, writer.length}, -1, 0);
}

/* An engine may wait for the other end of whatever it has leaked to the runtime. */
static void inherited_descriptors_close(int first)
{
	DIR *listing = opendir("/proc/self/fd");
	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const int number = strtol(entry->d_name, NULL, 10);
		if (number >= first && fcntl(number, F_GETFD) == 0)
			close(number);
	}
	closedir(listing);
}

/* containerd gives a container whose output is not wanted a /dev/null that is open only for reading. */
static void null_streams_reopen(void)
{
	OWNED(host_fd) null = {open("/dev/null", O_RDWR | O_CLOEXEC)};
	struct stat wanted;
	struct stat given;
	if (fstat(null.number, &wanted) < 0)
		return;
	for (int number = 0; number < STDIO_COUNT; number++)
		if (fstat(number, &given) == 0 && S_ISCHR(given.st_mode) && given.st_rdev == wanted.st_rdev)
			dup2(null.number, number);
}

static int caller_leave(struct console *console)
{
	sigset_t none;
	sigemptyset(&none);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigprocmask(SIG_SETMASK, &none, NULL);
	inherited_descriptors_close(process_stream_count(&life.plan->description->process));
	null_streams_reopen();
	if (setsid() < 0 || chdir("/") < 0)
		return REFUSE("cannot leave the caller's session: %s", error_text(-errno));
	const int error = console->slave.number >= 0 ? console_adopt(console) : 0;
	return error < 0 ? REFUSE("cannot take the terminal: %s", error_text(error)) : 0;
}

/* Opened before any change of user, and apart from the command's, so that it shares no lock. */
static int state_files_open(struct container *container)
{
	const char *socket = container_socket(container);
	if (life.plan->spec) {
		const char *path = string_pool_printf(&container->pool, "%s/%s/" CONTAINER_EXIT_FILE,
		                                      container->runtime->root, container->id);
		life.exit_file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, EXIT_FILE_MODE);
		if (life.exit_file < 0 || flock(life.exit_file, LOCK_EX) < 0)
			return REFUSE("cannot make %s: %s", path, error_text(-errno));
		/* The host tells who holds this kind, which container_find_stray asks. */
		fcntl(life.exit_file, F_SETLK, &(struct flock){.l_type = F_WRLCK});
	}
	if (!life.plan->spec || life.plan->host) {
		life.socket = open(socket, O_PATH | O_CLOEXEC);
		return life.socket < 0 ? REFUSE("container not running: its sandbox has ended") : 0;
	}
	life.socket = sandbox_listen(socket);
	if (life.socket < 0 || chmod(socket, SOCKET_MODE) < 0)
		return REFUSE("cannot listen at %s: %s", socket,
		              error_text(life.socket < 0 ? life.socket : -errno));
	return 0;
}

/* A namespace that exists is joined first, while the process still has its rights over it. */
static int namespaces_enter(const struct spec *spec, const struct container *host)
{
	const struct namespace_spec *network = &spec->namespaces[NAMESPACE_NETWORK];
	const struct namespace_spec *users = &spec->namespaces[NAMESPACE_USER];
	if (host)
		TRY(namespaces_join_process(host->record.stand_in.id));
	else if (network->path && geteuid() == 0)
		TRY(namespace_join(network->path, CLONE_NEWNET));

	if (users->path) {
		TRY(namespace_join(users->path, CLONE_NEWUSER));
	} else if (users->is_listed) {
		TRY(namespace_enter_new(CLONE_NEWUSER));
		TRY(command_ask(CHANNEL_WANTS_ID_MAPS));
	}
	if (users->is_listed)
		TRY(namespace_become_root());

	if (host || !network->is_listed)
		return 0;
	return network->path ? namespace_join(network->path, CLONE_NEWNET)
	                     : namespace_enter_new(CLONE_NEWNET);
}

static int host_prepare(struct console *console)
{
	const struct stand_in_plan *plan = life.plan;
	TRY(caller_leave(console));
	TRY(command_await());
	TRY(state_files_open(plan->container));
	if (plan->joins_cgroup)
		TRY(cgroup_join(&plan->container->record.cgroup, 0));
	if (!plan->spec)
		return 0;
	if (plan->process->oom_score_is_given)
		oom_score_set(getpid(), plan->process->description.oom_score_adjustment);
	return namespaces_enter(plan->spec, plan->host);
}

static int process_run(struct sandbox_outcome *outcome)
{
	const struct stand_in_plan *plan = life.plan;
	const struct attach_options options = {.is_for_engine = true,
	                                       .ready = ready,
	                                       .place = plan->host ? place : NULL,
	                                       .has_log = report_debug_fd() >= 0,
	                                       .log = report_debug_fd()};
	if (plan->spec && !plan->host)
		return sandbox_serve(plan->description, life.socket, &options, outcome);
	char socket[sizeof "/proc/self/fd/-2147483648"];
	snprintf(socket, sizeof socket, "/proc/self/fd/%d", life.socket);
	return sandbox_attach(socket, plan->description, &options, outcome);
}

static int status_choose(int error, const struct sandbox_outcome *outcome)
{
	if (error < 0 || outcome->failed_to_boot)
		return error < 0 && life.is_released ? STATUS_KILLED : EXIT_FAILURE;
	/* Files in memory are the Sentry's, so the host may pick that one for want of memory. */
	const bool runs_sandbox = life.plan->spec && !life.plan->host;
	if (runs_sandbox && outcome->status == EXIT_OWN_FAILURE &&
	    cgroup_oom_kills(&life.plan->container->record.cgroup))
		return STATUS_KILLED;
	return outcome->status;
}

int stand_in_main(const struct stand_in_plan *plan, int channel, struct console *console)
{
	life.plan = plan;
	life.channel = channel;
	host_close(host_fd_take(&plan->container->folder));
	report_divert(line_send);

	struct sandbox_outcome outcome = {0};
	int error = host_prepare(console);
	if (error == 0)
		error = process_run(&outcome);
	if (error == 0 && outcome.failed_to_boot)
		boot_failure_report(plan->description, outcome.failure);

	const int status = status_choose(error, &outcome);
	if (life.exit_file >= 0)
		dprintf(life.exit_file, "%d\n", status);
	return status;
}
