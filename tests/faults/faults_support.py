"""What the tests of faults share."""
import ctypes
import os
import pathlib
import resource
import select
import shutil
import signal
import struct

import support

PR_SET_CHILD_SUBREAPER = 36
# struct plan, from plan.h.
PLAN = struct.Struct("32s6q")
# As in sweep/trial.c and sweep/files.c.
PATTERNED_FILE = bytes(place % 251 for place in range(3 * 4096 + 100))
FILE_SCENARIOS = ("files", "existing-files", "watches", "mappings")
OTHER_SCENARIOS = ("proc", "fork", "exec", "threads", "signals", "namespaces", "system-v", "pipes", "unix-sockets",
                   "loopback", "epoll", "terminal")
SHORTAGE_WORDS = "(?i)memory|allocate|open files|space|temporarily unavailable|shared libraries|cannot resolve"
MAX_TRIALS_ON_EXISTING_FILES = 500

libc = ctypes.CDLL(None, use_errno=True)


def built(name):
    return support.Settings.build / "tests/faults" / name


def is_sanitized():
    return "SENTRY_SANITIZE:BOOL=ON" in (support.Settings.build / "CMakeCache.txt").read_text()


class FaultTest(support.SandboxTest):
    """Whatever a sandbox leaves running becomes a child of this process, where it can be seen."""

    def setUp(self):
        super().setUp()
        self.assertEqual(libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0)
        self.addCleanup(self.end_leftovers)
        self.sweep_count = 0

    def workload(self, name):
        """The options and command that run a workload of this folder."""
        return ["--ro", built(name), built(name)]

    def end_leftovers(self):
        for pid, _ in support.descendants(os.getpid()):
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except (ProcessLookupError, ChildProcessError):
                continue

    def assert_nothing_left(self, patient=False):
        """For when the launcher has been reaped. One that was killed could not wait for the others."""
        while patient and (left := support.descendants(os.getpid())):
            with open(os.pidfd_open(left[0][0])) as pidfd:
                self.assertTrue(select.select([pidfd], [], [], self.patience_s)[0], f"{left} go on")
            os.waitpid(left[0][0], 0)
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        self.fail(f"{support.descendants(os.getpid())} are left")

    def sweep_place(self, filesystem, scenario, top):
        """Makes a folder under `top`, and returns the options that start a sweep on that kind of filesystem."""
        self.sweep_count += 1
        folder = top / f"sweep{self.sweep_count}"
        folder.mkdir()
        for serial in range(MAX_TRIALS_ON_EXISTING_FILES if scenario == "existing-files" else 0):
            (folder / f"existing/{serial}/folder").mkdir(parents=True)
            (folder / f"existing/{serial}/folder/file").write_bytes(PATTERNED_FILE)
        return {
            "tmpfs": ["--workdir", "/tmp"],
            "shared": ["--rw", f"{folder}:/place", "--workdir", "/place"],
            "counted": ["--rw", f"{folder}:/place", "--workdir", "/place", "--disk", "1g"],
            "overlay": ["--overlay", f"{folder}:/place", "--workdir", "/place"],
            "staged": ["--rw", f"{folder}:/place", "--workdir", "/place", "--stage", folder.name],
        }[filesystem]

    def sweep(self, scenario, shortage, options, *plan, **overrides):
        """Returns how many trials the shortage touched."""
        count = self.output("--user", "root", *options, *self.workload("fault_sweep"), scenario, shortage, *plan,
                            **overrides)
        self.assert_nothing_left()
        return int(count)


class InjectingTest(FaultTest):
    """Runs the faulty programs in place of the shipped ones."""

    def setUp(self):
        super().setUp()
        self.programs = pathlib.Path(shutil.copytree(built("faulty"), self.top / "programs"))
        self.plan = self.programs / "plan"

    def command_line(self, *arguments):
        words = super().command_line(*arguments)
        return [str(self.programs / "sentry") if word == support.Settings.sentry else word for word in words]

    def write_plan(self, program, countdown=0, persists=False):
        self.plan.write_bytes(PLAN.pack(program.encode(), countdown, persists, 0, 0, 0, 0))

    def failure_count(self):
        return PLAN.unpack(self.plan.read_bytes())[3]

    def sweep_whole_runs(self, program, arguments, expected, persists, stride=1):
        """Fails the Nth allocation since the program's start. A run works in full, or fails and says why."""
        for level in range(1, 1 << 16, stride):
            self.write_plan(program, level, persists)
            result = self.sentry(*arguments)
            with self.subTest(program=program, level=level, persists=persists):
                self.assert_nothing_left()
                self.assertNotRegex(result.stderr, "killed by signal|process died|internal error|Sanitizer")
                if result.returncode == 0 or not self.failure_count():
                    self.assertEqual((result.returncode, result.stdout), (0, expected), result.stderr)
                # The command's own complaint may be among what fails.
                elif result.stderr or result.returncode not in (1, 127, 128 + signal.SIGSEGV):
                    self.assertGreater(result.returncode, 0)
                    self.assertRegex(result.stderr, SHORTAGE_WORDS, result.returncode)
            if not self.failure_count():
                self.assertGreater(level, 1)
                return
        self.fail("it allocates without end")


def status_kib(pid, field):
    lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))


def descriptor_limit(count):
    """For preexec_fn."""
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def processes_by_name(launcher):
    """The first of each name."""
    return {name: pid for pid, name in reversed(support.descendants(launcher.pid))}
