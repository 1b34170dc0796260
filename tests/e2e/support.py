"""What the end-to-end tests share."""
import atexit
import os
import pathlib
import select
import shutil
import signal
import subprocess
import tempfile
import textwrap
import unittest

NOBODY = 65534
OWN_FAILURE = 125
# Only so that a hang ends. No test depends on how long anything takes.
PATIENCE_S = int(os.environ.get("SENTRY_TEST_PATIENCE_S", 180))


class Settings:
    """Set once by run.py."""

    build = None
    sentry = None
    platform = None
    wrapper = []


def default_signals():
    """Undoes whatever the runner of the tests ignores, as a shell does for a foreground job."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_DFL)


def descendants(*ancestors):
    """The host's process ids beneath these, parents first, with their names."""
    children = {}
    for entry in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            head, _, tail = (entry / "stat").read_text().rpartition(")")
        except OSError:
            continue
        children.setdefault(int(tail.split()[1]), []).append((int(entry.name), head.partition("(")[2]))
    found = [child for ancestor in ancestors for child in children.get(ancestor, [])]
    for pid, _ in found:
        found.extend(children.get(pid, []))
    return found


class SandboxTest(unittest.TestCase):
    """Each test starts in an empty folder, `work`, beside `outside`, which is not shared, and the caller's `home`."""

    maxDiff = None
    patience_s = PATIENCE_S

    def setUp(self):
        self.top = pathlib.Path(tempfile.mkdtemp(prefix="sentry-test-")).resolve()
        self.remove_later(self.top)
        self.top.chmod(0o755)
        self.work, self.outside, self.home = (self.top / name for name in ("work", "outside", "home"))
        for folder in (self.work, self.outside, self.home):
            folder.mkdir()
        self.environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(self.home), "USER": "tester",
                            "TERM": "dumb", "LANG": "C"}

    def remove_later(self, folder):
        """When the test ends, or is interrupted: unittest then skips its cleanups."""
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        self.addCleanup(shutil.rmtree, folder, ignore_errors=True)

    def write(self, path, text, mode=0o644):
        path = self.work / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        path.chmod(mode)
        return path

    def command_line(self, *arguments):
        """`sentry run` with these options and command."""
        platform = ["--platform", Settings.platform] if Settings.platform else []
        return [*Settings.wrapper, Settings.sentry, "run", *platform, *map(str, arguments)]

    def process_settings(self, overrides):
        settings = dict(cwd=self.work, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        text=True, errors="replace", start_new_session=True, preexec_fn=default_signals)
        if "input" not in overrides:
            settings["stdin"] = subprocess.DEVNULL
        return settings | overrides

    def host(self, command_line, **overrides):
        return subprocess.run(command_line, timeout=self.patience_s, **self.process_settings(overrides))

    def sentry(self, *arguments, **overrides):
        return self.host(self.command_line(*arguments), **overrides)

    def output(self, *arguments, **overrides):
        """The stdout of a run that must succeed."""
        result = self.sentry(*arguments, **overrides)
        self.assertEqual(result.returncode, 0, f"\n{result.stdout}\n{result.stderr}")
        return result.stdout

    def shell(self, script, *options, **overrides):
        return self.output(*options, "bash", "-euo", "pipefail", "-c", textwrap.dedent(script), **overrides)

    def python(self, program, *options, **overrides):
        return self.output(*options, "python3", "-c", textwrap.dedent(program), **overrides)

    def start(self, *arguments, **overrides):
        process = subprocess.Popen(self.command_line(*arguments), **self.process_settings(overrides))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def await_readable(self, file):
        self.assertTrue(select.select([file], [], [], self.patience_s)[0], "nothing happened")

    def read_line(self, file):
        """Reads no further than the line, so that nothing waits unseen in a buffer."""
        line = b""
        while not line.endswith(b"\n"):
            self.await_readable(file)
            byte = os.read(file.fileno(), 1)
            if not byte:
                break
            line += byte
        return line.decode()

    def require_rewriting(self):
        if Settings.platform in ("ptrace", "kvm") or "bmi2" not in pathlib.Path("/proc/cpuinfo").read_text().split():
            self.skipTest("only the seccomp platform rewrites, and it needs BMI2")

    def assert_one_line(self, result, status, *phrases):
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        self.assertRegex(result.stderr, r"\Asentry: [^\n]+\n\Z")
        for phrase in phrases:
            self.assertIn(str(phrase), result.stderr)


class SlowTest(SandboxTest):
    """A test of the second tier."""

    patience_s = 5 * PATIENCE_S
