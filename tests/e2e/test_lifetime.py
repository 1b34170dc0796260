"""Signals to the launcher, and the end of a sandbox."""
import os
import select
import signal
import subprocess

from support import OWN_FAILURE, SandboxTest, Settings, default_signals, descendants

BUSY_FAMILY = "sleep 1000 & (trap '' TERM HUP; while :; do :; done) & setsid sleep 1000 & echo ready; read line"


class Signals(SandboxTest):
    def start_ready(self, script, **overrides):
        process = self.start("bash", "-c", script, stdin=subprocess.PIPE, **overrides)
        self.assertEqual(self.read_line(process.stdout), "ready\n")
        return process

    def test_signal_kills_the_command(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            process = self.start("cat", stdin=subprocess.PIPE)
            print(file=process.stdin, flush=True)
            self.read_line(process.stdout)
            process.send_signal(number)
            self.assertEqual(process.wait(self.patience_s), 128 + number)

    def test_signal_reaches_a_handler_of_a_busy_command(self):
        for name in ("TERM", "INT", "HUP", "QUIT", "USR1", "USR2"):
            process = self.start_ready(f"trap 'exit 7' {name}; echo ready; while :; do :; done")
            process.send_signal(signal.Signals["SIG" + name])
            self.assertEqual(process.wait(self.patience_s), 7)

    def test_signal_that_the_caller_ignores_is_not_passed_on(self):
        def as_nohup():
            default_signals()
            signal.signal(signal.SIGHUP, signal.SIG_IGN)

        process = self.start_ready("echo ready; read line", preexec_fn=as_nohup)
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(self.patience_s), 128 + signal.SIGTERM)

    def start_as_job(self, script):
        """In a group of its own beneath this process, so that the host lets it stop."""
        def lead_group():
            default_signals()
            os.setpgid(0, 0)

        return self.start_ready(script, start_new_session=False, preexec_fn=lead_group)

    def test_launcher_stops_and_continues_with_the_command(self):
        process = self.start_as_job("echo ready; kill -STOP $$; exit 7")
        self.assertTrue(os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]))
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(self.patience_s), 7)

    def test_launcher_wakes_when_the_command_is_continued_inside(self):
        process = self.start_as_job("(read line; kill -CONT $$) <&0 & echo ready; kill -STOP $$; exit 7")
        self.assertTrue(os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]))
        print(file=process.stdin, flush=True)
        self.assertEqual(process.wait(self.patience_s), 7)

    def test_orphaned_job_is_not_left_stopped(self):
        self.assertEqual(self.sentry("sh", "-c", "kill -TSTP $$; exit 7").returncode, 7)

    def test_init_reaps_orphans(self):
        script = 'test $$ != 1; orphan=$(true & echo $!); while test -e "/proc/$orphan"; do :; done; echo reaped'
        self.assertEqual(self.shell(script), "reaped\n")


class NothingIsLeft(SandboxTest):
    def start_family(self):
        """Returns the launcher, and for each process beneath it, parents first, its name and a pidfd."""
        process = self.start("sh", "-c", BUSY_FAMILY, stdin=subprocess.PIPE)
        self.assertEqual(self.read_line(process.stdout), "ready\n")
        family = []
        for pid, name in descendants(process.pid):
            try:
                family.append((name, os.pidfd_open(pid)))
            except ProcessLookupError:
                continue
            self.addCleanup(os.close, family[-1][1])
        # On KVM the workload has no host processes.
        self.assertGreaterEqual(len(family), 3 if Settings.platform == "kvm" else 6)
        return process, family

    def assert_all_gone(self, family):
        self.assertEqual([name for name, pidfd in family if not select.select([pidfd], [], [], 0)[0]], [])

    def test_after_the_command_exits(self):
        process, family = self.start_family()
        self.assertEqual(process.communicate("\n", self.patience_s), ("", ""))
        self.assert_all_gone(family)

    def test_after_the_launcher_is_killed(self):
        process, family = self.start_family()
        process.kill()
        for _, pidfd in family:
            self.await_readable(pidfd)

    def test_after_the_gofer_the_warden_or_the_kernel_is_killed(self):
        for victim in range(3):
            process, family = self.start_family()
            with self.subTest(victim=family[victim][0]):
                signal.pidfd_send_signal(family[victim][1], signal.SIGKILL)
                self.assertEqual(process.wait(self.patience_s), OWN_FAILURE)
                self.assert_all_gone(family)
                # The workload may be in the middle of a line of its own.
                self.assertIn("sentry: ", process.stderr.read())
