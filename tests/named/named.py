"""What the tests of long-lived sandboxes share."""
import json
import os
import select
import signal
import subprocess
import textwrap
import time

from support import SandboxTest, Settings, descendants

NAME = "box"
POLL_INTERVAL_S = 0.01


class NamedTest(SandboxTest):
    """Keeps sentry's state beside the test's other folders, and ends whatever sandboxes a test leaves."""

    def setUp(self):
        super().setUp()
        self.state = self.top / "state"
        self.environment["XDG_STATE_HOME"] = str(self.state)
        self.addCleanup(self.stop_all)

    def stop_all(self):
        for sandbox in json.loads(self.manage("list", "--json").stdout):
            self.manage("stop", sandbox["name"], "--grace", "0")

    def program_line(self, *words):
        return [*Settings.wrapper, Settings.sentry, *map(str, words)]

    def platform_options(self):
        return ["--platform", Settings.platform] if Settings.platform else []

    def manage(self, *words, **overrides):
        return self.host(self.program_line(*words), **overrides)

    def succeed(self, *words, **overrides):
        result = self.manage(*words, **overrides)
        self.assertEqual(result.returncode, 0, f"\n{result.stdout}\n{result.stderr}")
        return result.stdout

    def boot(self, *options, name=NAME, **overrides):
        """Starts a sandbox, and returns its status."""
        return json.loads(self.succeed("start", name, "--json", *self.platform_options(), *options, **overrides))

    def inside(self, script, *options, name=NAME, **overrides):
        """The stdout of a script that must succeed."""
        return self.succeed("exec", name, *options, "--", "bash", "-euc", textwrap.dedent(script), **overrides)

    def spawn(self, *words, **overrides):
        process = subprocess.Popen(self.program_line(*words), **self.process_settings(overrides))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def spawn_inside(self, script, **overrides):
        """Returns once the script has printed the line `ready`."""
        process = self.spawn("exec", NAME, "--", "bash", "-c", script, **overrides)
        self.assertEqual(self.read_line(process.stdout), "ready\n")
        return process

    def status(self, name=NAME):
        return next(each for each in json.loads(self.succeed("list", "--json")) if each["name"] == name)

    def await_true(self, condition):
        deadline = time.monotonic() + self.patience_s
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never came true")
            time.sleep(POLL_INTERVAL_S)

    def watch_processes(self, supervisor):
        """A pidfd for the supervisor and for each process beneath it."""
        pidfds = []
        for pid in [supervisor, *(pid for pid, _ in descendants(supervisor))]:
            try:
                pidfds.append(os.pidfd_open(pid))
            except ProcessLookupError:
                continue
            self.addCleanup(os.close, pidfds[-1])
        return pidfds

    def assert_all_ended(self, pidfds):
        self.assertEqual(len(select.select(pidfds, [], [], 0)[0]), len(pidfds))

    def kill_sandbox(self, supervisor):
        """SIGKILL for the supervisor. Returns once no process of the sandbox is left."""
        pidfds = self.watch_processes(supervisor)
        os.kill(supervisor, signal.SIGKILL)
        for pidfd in pidfds:
            self.await_readable(pidfd)
